#!/usr/bin/env bash
# Builds the same code with two CUDA toolkits, prints both sides' figures, and says whether the regression is there.
# It needs bash and Python 3.9 or later, and no GPU. It writes only to a temporary folder, and sends nothing anywhere.
#
#   ./repro.sh GOOD BAD             two folders, each with nvcc or libnvrtc (for a PTX-only bundle: with ptxas)
#   ./repro.sh --fetch FOLDER       downloads both toolkits into FOLDER, with your pip, or micromamba, mamba or conda
#   ./repro.sh --images GOOD BAD    two container images, such as NVIDIA's -devel ones, run by docker or podman
#
#   --reduced      build the reduced source, if the bundle has one
#   --ccbin PATH   nvcc's host compiler. Default: a g++ that came with the toolkit, else the one on PATH
#   --out FOLDER   keep the logs, PTX and cubins there
#
# Status: 0 reproduced, 1 not reproduced, 2 could not run.
#
# shellcheck disable=SC2016,SC2034,SC2317,SC2329
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@"

# ---- What is built ----

#@BUILDS@

# ---- The same in every bundle ----

here=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
python=${PYTHON:-python3}

cannot() { printf 'COULD NOT RUN: %s\n' "$*" >&2; exit 2; }
usage() { sed -n '2,13s/^# \{0,1\}//p' "$0"; }
absolute() { case $1 in /*) printf '%s' "$1" ;; *) printf '%s' "$PWD/$1" ;; esac; }
first() { local path; for path; do [ -f "$path" ] && printf '%s' "$path" && return; done; return 1; }

# One command. NVCC_APPEND_FLAGS, CPATH and the like would change the figures unseen, so they do not get through.
step() {
  local folder=$out/$1 limit=(); shift
  mkdir -p "$folder"
  command -v timeout >/dev/null && limit=(timeout "$seconds")
  { env -i PATH="$PATH" LC_ALL=C TMPDIR="$folder" CUDA_CACHE_DISABLE=1 LD_LIBRARY_PATH="$libraries" \
    "${limit[@]}" "$@"; } >"$folder/log" 2>&1
  echo $? >"$folder/status"
}

# Toolkits are laid out by NVIDIA's installer, by conda, or by pip.
find_in() {
  local root=$1 name=$2 prefix
  for prefix in "$root" "$root"/targets/* "$root"/nvidia/* "$root"/lib/python*/site-packages/nvidia/* "$root"/cu*; do
    # shellcheck disable=SC2086
    first "$prefix"/bin/$name "$prefix"/lib64/$name "$prefix"/lib/$name "$prefix"/$name && return
  done
  return 1
}

use_nvcc() {
  local program headers host=$ccbin
  program=$(find_in "$1" nvcc) || return 1
  if [ -z "$host" ]; then host=$(first "$1"/bin/*-linux-gnu-g++ "$1"/../../shared/gcc/bin/*-linux-gnu-g++); fi
  case $host in *-conda*-g++) libraries=${host%/*}/../lib${libraries:+:$libraries} ;; esac
  nvcc=("$program" ${host:+-ccbin "$host"})
  for headers in "$1"/on-demand/*/include; do [ -d "$headers" ] && nvcc+=(-isystem "$headers"); done
  version="nvcc $("$program" --version 2>&1 | sed -n 's/.*, V//p')"
  version+=" with g++ $(LD_LIBRARY_PATH=$libraries "${host:-g++}" -dumpfullversion 2>/dev/null || echo '(not found)')"
  trial() { step trial "${nvcc[@]}" -cubin "-arch=$arch" -o "$out/trial/module.cubin" "$here/repro/trial.cu"; }
}

use_nvrtc() {
  local library interpreter headers
  library=$(find_in "$1" 'libnvrtc.so*') || return 1
  interpreter=$("$python" -c 'import sys; print(sys.executable)' 2>/dev/null) || return 1
  libraries=${library%/*}${libraries:+:$libraries}
  nvrtc=("$interpreter" -I "$here/repro/nvrtc.py" "$library")
  runtime_headers=()
  for headers in "$1"/{on-demand/runtime,targets/*,nvidia/*,.}/include{,/cccl}; do
    [ -d "$headers" ] && runtime_headers+=("-I$headers")
  done
  trial() { step trial "${nvrtc[@]}" compile "$here/repro/trial.cu" "$out/trial" "-arch=$arch"; }
  trial
  version="nvrtc $(sed -n 's/^\/\/.*, V//p' "$out/trial/module.ptx" 2>/dev/null || echo "in $1")"
}

use_ptxas() {
  ptxas=$(find_in "$1" ptxas) || return 1
  nvlink=${ptxas%/*}/nvlink
  version="ptxas $("$ptxas" --version 2>&1 | sed -n 's/.*, V//p')"
  trial() { step trial "$ptxas" "-arch=$arch" -o "$out/trial/module.cubin" --input-as-string '.version 6.0
    .target sm_50
    .address_size 64
    .entry trial() { ret; }'; }
}

build() (
  side=$1 root=$(absolute "$2") out=$work/$1 libraries=${LD_LIBRARY_PATH:-}
  [ -d "$root" ] || cannot "there is no folder $2"
  [ ! -e "$out" ] || cannot "$out is there already. Give --out a new folder."
  mkdir -p "$out" || cannot "cannot write to $work"
  for compiler in "${compilers[@]}" ''; do
    [ -n "$compiler" ] || cannot "$2 holds no compiler that this bundle can use: ${compilers[*]}"
    "use_$compiler" "$root" && break
  done
  printf '%s\n' "$version" >"$out/version"
  "${code}_with_$compiler" || cannot "the bundle is not whole"
  # A toolkit that cannot even build an empty kernel fails for no fault of this code.
  if grep -qvx 0 "$out"/*/status; then
    trial
    grep -qx 0 "$out/trial/status" || cannot "$version cannot build an empty kernel for $arch: $(cat "$out/trial/log")"
  fi
)

build_in_image() {
  local engine
  engine=$(command -v docker || command -v podman) || cannot "--images needs docker or podman"
  local user=(--user "$(id -u):$(id -g)") options=()
  "$engine" --version 2>&1 | grep -qi podman && user+=(--userns=keep-id)
  [ "$code" = reduced ] && options=(--reduced)
  "$engine" run --rm --network=none "${user[@]}" --volume "$here:/bundle:ro" --volume "$work:/out" --entrypoint bash \
    -- "$2" /bundle/repro.sh "${options[@]}" --out /out --build "$1" /usr/local/cuda || cannot "no build in image $2"
}

# fetch_good and fetch_bad, above, name the packages.
from_pip() {
  "$python" -m pip install --quiet --no-deps --only-binary=:all: --upgrade --target "$into" "$@" >&2 || return
  # A toolkit from one source may have a library's headers from the other. A wheel's libnvvm is not where nvlink looks.
  local nvvm
  if nvvm=$(first "$into"/nvidia/*/lib/libnvvm.so.*); then
    mkdir -p "${nvvm%/lib/*}/nvvm/lib64" && ln -sf "$nvvm" "${nvvm%/lib/*}/nvvm/lib64/libnvvm.so"
    if [ -d "$into/targets" ]; then cp -R "$into"/targets/*/include "${nvvm%/lib/*}"/; fi
  elif [ -d "$into/targets" ]; then cp -R "$into"/nvidia/*/include "$into"/targets/*/; fi
}
from_conda() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || cannot "this needs micromamba or conda"
  "$conda" create --yes --quiet --prefix "$into" --override-channels --channel conda-forge "$@" >&2
}
fetch() {
  into=$2
  [ -e "$into/fetched" ] && return
  echo "Fetching the $1 toolkit into $into" >&2
  { "fetch_$1" && touch "$into/fetched"; } || cannot "the $1 toolkit could not be fetched"
}

# --build SIDE FOLDER and --judge are the two halves, for sides that are built in different places.
way=folders ccbin='' work='' given=()
while [ $# -gt 0 ]; do
  case $1 in
    --fetch | --images | --build | --judge) way=${1#--} ;;
    --reduced) declare -F "reduced_with_${compilers[0]}" >/dev/null || cannot "this bundle has no reduced source"
      code=reduced ;;
    --ccbin) ccbin=$(command -v -- "${2:-}") || cannot "--ccbin needs a C++ compiler"
      ccbin=$(absolute "$ccbin"); shift ;;
    --out=?*) work=$(absolute "${1#*=}") ;;
    --out) [ -n "${2:-}" ] || cannot "--out needs a folder"; work=$(absolute "$2"); shift ;;
    -h | --help) usage; exit 2 ;;
    -*) cannot "there is no option $1" ;;
    *) given+=("$1") ;;
  esac
  shift
done
case $way:${#given[@]} in
  folders:2 | images:2 | fetch:1 | build:2 | judge:0) ;;
  *) usage >&2; cannot "give two toolkit folders, --fetch FOLDER, or --images GOOD BAD" ;;
esac
[ "$way" = build ] || "$python" -c 'import sys; sys.exit(sys.version_info < (3, 9))' || cannot "this needs Python 3.9"
if [ -z "$work" ]; then
  work=$(mktemp -d) || cannot "there is no temporary folder"
  trap 'rm -rf "$work"' EXIT
fi
mkdir -p "$work" || cannot "cannot write to $work"

case $way in
  build) build "${given[@]}"; exit ;;
  folders) { build good "${given[0]}" && build bad "${given[1]}"; } || exit 2 ;;
  images) build_in_image good "${given[0]}"; build_in_image bad "${given[1]}" ;;
  fetch)
    for side in good bad; do
      fetch "$side" "$(absolute "${given[0]}")/$id-$side"
      build "$side" "$into" || exit 2
    done ;;
esac
"$python" -I "$here/repro/judge.py" "$here/repro/expected.json" "$code" "$work"
case $? in 0) exit 0 ;; 10) exit 1 ;; *) exit 2 ;; esac
