// Keeps the URLs that the filters make short, and a preset window from being hidden by old dates.
"use strict";
for (const form of document.querySelectorAll("[data-filters]")) {
  form.elements.window?.addEventListener("change", () => {
    form.elements.from.value = form.elements.to.value = "";
  });
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
    if (formData.has("from")) formData.delete("window");
  });
}
