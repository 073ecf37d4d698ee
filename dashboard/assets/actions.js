// Forms that write, and buttons that copy.
(() => {
  // Exports that this tab asked for. Each is downloaded once, when it is ready.
  const AWAITED = "awaited:";

  async function send(form, fields) {
    const body = JSON.stringify({ ...JSON.parse(form.dataset.fields), ...fields });
    try {
      const headers = { "Content-Type": "application/json" };
      const answer = await fetch(form.dataset.post, { method: "POST", headers, body });
      return answer.ok ? await answer.json() : { fault: `the server refused it (${answer.status}).` };
    } catch {
      return { fault: "the server does not answer. What you typed is kept." };
    }
  }

  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.dataset.post) return;
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    const sent = Object.fromEntries(new FormData(form, event.submitter));
    const { fault, message, job } = await send(form, sent);
    form.ariaBusy = null;
    const output = form.querySelector("output");
    output.textContent = fault ? `Not done: ${fault}` : (message ?? "");
    output.className = fault ? "fault" : "";
    if (fault) return;
    if (job) sessionStorage.setItem(AWAITED + job, "yes");
    for (const field of form.querySelectorAll("[data-draft]:not([data-keep])")) {
      // What was typed while the server worked stays.
      field.value = field.value.startsWith(sent[field.name]) ? field.value.slice(sent[field.name].length) : field.value;
      sessionStorage.setItem(field.dataset.draft, field.value);
    }
    ptxwatch.refresh();
  });

  // The second click of a double click would send the form that the first has just emptied.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[data-post] button")) event.preventDefault();
  });

  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  });

  document.addEventListener("ptxwatch:shown", () => {
    for (const link of document.querySelectorAll("a[data-job]")) {
      if (!sessionStorage.getItem(AWAITED + link.dataset.job)) continue;
      sessionStorage.removeItem(AWAITED + link.dataset.job);
      link.click();
    }
  });

  // Browsers offer navigator.clipboard only on localhost and over HTTPS; this works on plain HTTP too.
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-copy]");
    if (!button) return;
    const fill = (copy) => {
      copy.clipboardData.setData("text/plain", button.dataset.copy);
      copy.preventDefault();
    };
    document.addEventListener("copy", fill);
    button.dataset.said = document.execCommand("copy") ? "Copied" : "The browser refused";
    document.removeEventListener("copy", fill);
    setTimeout(() => delete button.dataset.said, 1500);
  });
})();
