// Keeps what was sent to the calculator in this tab, only until it is answered, in case signing in comes between.
"use strict";
(() => {
  const KEY = "podledger-paste";
  if (document.querySelector("[data-sign-in]")) return;
  const form = document.querySelector("[data-paste]");
  const unanswered = sessionStorage.getItem(KEY);
  sessionStorage.removeItem(KEY);
  if (!form) return;
  const { manifests, kubernetes } = form.elements;
  if (unanswered && form.dataset.paste === "new") {
    [manifests.value, kubernetes.value] = JSON.parse(unanswered);
    form.submit();
  }
  form.addEventListener("submit", () => {
    const fits = manifests.value.length <= 2 * 2 ** 20; // what the calculator takes, and within the browser's quota
    if (fits) sessionStorage.setItem(KEY, JSON.stringify([manifests.value, kubernetes.value]));
  });
})();
