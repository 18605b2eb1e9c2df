// Keeps a form's window and its dates in agreement, and the URLs that it makes short.
"use strict";
for (const form of document.querySelectorAll("[data-filters]")) {
  const { window: preset, from, through } = form.elements;
  preset?.addEventListener("change", () => {
    if (preset.value === "dates") from.focus();
    else from.value = through.value = "";
  });
  // An end alone leaves the window its length.
  from?.addEventListener("input", () => (preset.value = "dates"));

  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) {
      // An empty value matters only where it overrides a default.
      if (!value.trim() && !form.elements[name].dataset.default) formData.delete(name);
    }
    if (formData.get("window") === "dates") formData.delete("window");
  });
  // A browser may keep the whole page for Back, with what was typed after it was shown.
  addEventListener("pageshow", ({ persisted }) => persisted && form.reset());
}
