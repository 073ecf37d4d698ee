// Keeps the page in step with the address bar and with the database.
window.ptxwatch = (() => {
  const POLL_MS = 1500;
  const TYPING_MS = 250;
  const here = () => location.pathname + location.search;
  let shown = {};
  let wanted = here();
  let asked = 0;
  let typing;
  let again;
  let arrival = { scroll: 0, anchor: location.hash };

  function refresh() {
    asked = Date.now();
    dash_clientside.set_props("address", { data: { url: here(), asked } });
  }

  function load() {
    wanted = here();
    document.body.classList.add("loading");
    refresh();
  }

  function go(url, replace = false) {
    const target = new URL(url, location.href);
    if (target.origin !== location.origin) return;
    clearTimeout(typing);
    history.replaceState({ scroll: scrollY }, "");
    if (target.pathname !== location.pathname) arrival = { scroll: 0, anchor: target.hash };
    else if (target.hash) arrival = { scroll: scrollY, anchor: target.hash };
    history[replace || target.href === location.href ? "replaceState" : "pushState"](null, "", target);
    load();
  }

  // The address as the reader means it, with a search that is still being typed.
  function pendingQuery() {
    const query = new URLSearchParams(location.search);
    for (const field of document.querySelectorAll("[data-typing]")) put(query, field.dataset.param, [field.value]);
    return query;
  }

  function put(query, name, values) {
    query.delete(name);
    for (const value of values.filter(Boolean)) query.append(name, value);
  }

  // A link was made for the page that is shown. Choices that the server has not answered yet go along.
  function keepPending(query) {
    const [old, pending] = [new URL(shown.url ?? here(), location.href).searchParams, pendingQuery()];
    const same = (one, other, name) => `${one.getAll(name)}` === `${other.getAll(name)}`;
    for (const name of new Set([...old.keys(), ...pending.keys()])) {
      if (!same(old, pending, name) && same(old, query, name)) put(query, name, pending.getAll(name));
    }
  }

  function setParam(field, replace) {
    const query = pendingQuery();
    for (const name of [...query.keys()]) if (name.endsWith("-page")) query.delete(name);
    for (const [name, value] of Object.entries(JSON.parse(field.dataset.keeping ?? "{}"))) {
      if (!query.has(name)) query.set(name, value);
    }
    put(query, field.dataset.param, [field.value]);
    go(location.pathname + (query.size ? `?${query}` : ""), replace);
  }

  function doneTyping() {
    for (const field of document.querySelectorAll("[data-typing]")) delete field.dataset.typing;
  }

  function settle() {
    const title = document.querySelector("main h1")?.textContent.slice(0, 100);
    document.title = title ? `${title} · ptxwatch` : "ptxwatch";
    for (const link of document.querySelectorAll("#menu a")) {
      const current = [location.pathname, `${location.pathname}s`].includes(link.pathname);
      link.ariaCurrent = current ? "page" : null;
    }
    if (shown.url !== here()) return;
    document.body.classList.remove("loading");
    document.body.dataset.shown = shown.url;
    if (arrival) {
      if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
      scrollTo(0, arrival.scroll);
      document.getElementById(arrival.anchor?.slice(1))?.scrollIntoView();
      if (arrival.part?.getBoundingClientRect().top < 0) arrival.part.scrollIntoView();
      arrival = null;
    }
    // Part of the page is still being worked out: see pending.py.
    const delays = [...document.querySelectorAll("[data-pending]")].map((part) => part.dataset.pending);
    clearTimeout(again);
    if (delays.length) again = setTimeout(() => asked || refresh(), Math.min(...delays));
    document.dispatchEvent(new Event("ptxwatch:shown"));
  }

  async function poll() {
    if (!document.hidden && shown.stamp) {
      const banner = document.querySelector("#offline");
      const answer = await fetch("/-/stamp").catch(() => null);
      banner.hidden = Boolean(answer?.ok);
      banner.textContent =
        answer?.status === 401
          ? "The token has changed. Reload the page to enter it."
          : "The server does not answer. This page may be out of date.";
      const behind = answer?.ok && ((await answer.text()).trim() !== shown.stamp || shown.url !== here());
      // A request that is still under way is left to finish, unless it seems lost.
      if (behind && Date.now() - asked > 20 * POLL_MS) refresh();
    }
    setTimeout(poll, POLL_MS);
  }

  document.addEventListener("click", (event) => {
    if (event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    const onRow = !event.target.closest("a, button, input, select, summary") && getSelection().isCollapsed;
    const link = onRow ? event.target.closest("tr")?.querySelector("a.row-link") : event.target.closest("a[href]");
    const href = link?.getAttribute("href");
    if (!href?.startsWith("/") || link.hasAttribute("download")) return;
    event.preventDefault();
    const target = new URL(href, location.href);
    if (target.pathname === location.pathname && !link.closest("header.top")) keepPending(target.searchParams);
    doneTyping();
    go(target);
    if (link.closest(".pager")) arrival = { scroll: scrollY, part: link.closest(".pager").parentElement };
  });

  document.addEventListener("input", ({ target }) => {
    if (!target.dataset.param) return;
    if (target.type !== "search") return setParam(target, false);
    target.dataset.typing = "yes";
    clearTimeout(typing);
    // One search is one step of the history, however many keys it took.
    typing = setTimeout(() => setParam(target, new URLSearchParams(location.search).has(target.dataset.param)), TYPING_MS);
  });

  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key !== "/" || !search || event.target.closest("input, textarea, select")) return;
    event.preventDefault();
    search.select();
    search.focus();
  });

  history.scrollRestoration = "manual";
  addEventListener("popstate", (event) => {
    if (wanted === here()) return;
    clearTimeout(typing);
    doneTyping();
    arrival = { scroll: event.state?.scroll ?? 0 };
    load();
  });
  setTimeout(poll, POLL_MS);

  window.dash_clientside = {
    ...window.dash_clientside,
    ptxwatch: {
      start: () => ({ url: here() }),
      shown(data) {
        if (!data) return;
        [shown, asked] = [data, 0];
        setTimeout(settle);
      },
      follow() {
        const [link] = [dash_clientside.callback_context.triggered[0]?.value?.points?.[0]?.customdata].flat();
        if (typeof link === "string" && link.startsWith("/") && link !== here()) go(link);
      },
    },
  };
  return { refresh };
})();
