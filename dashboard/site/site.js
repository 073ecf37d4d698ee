// Draws the plots of a published page, follows its menus, and filters its table. The search stays in the address.
(() => {
  for (const source of document.querySelectorAll(".graph > script")) {
    const { data, layout } = JSON.parse(source.textContent);
    const plot = source.nextElementSibling;
    Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true, showTips: false });
  }
  document.addEventListener("change", ({ target }) => {
    if (target.matches("select")) location.href = target.value;
  });

  const search = document.querySelector("input[type=search]");
  if (!search) return;
  const rows = [...document.querySelectorAll("tr[data-search]")];
  const nothing = Object.assign(document.createElement("div"), { className: "nothing", textContent: "Nothing matches." });
  document.querySelector(".scroll")?.after(nothing);
  function filter() {
    const words = search.value.toLowerCase().replaceAll("→", "->").split(/[\s/]+/);
    for (const row of rows) row.hidden = !words.every((word) => row.dataset.search.toLowerCase().includes(word));
    nothing.hidden = rows.some((row) => !row.hidden);
  }
  search.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  search.addEventListener("input", () => {
    history.replaceState(null, "", `#${new URLSearchParams({ q: search.value })}`);
    filter();
  });
  filter();
})();
