/** @file Form controls, and forms whose values are stored in the URL so that a view can be shared and reloaded. */
import { h } from "./dom.js";
import { saveStateInUrl } from "./router.js";

/** Creates a labeled field around `control`. */
export function createField(label, control, { isWide = false } = {}) {
  return h(isWide ? "label.field.wide" : "label.field", h("span", label), control);
}

/** Creates a labeled checkbox. */
export const createCheckbox = (label, name) =>
  h("label.checkbox-field", h("input", { type: "checkbox", name }), label);

/** Creates a form's primary button. */
export const createSubmitButton = (label) => h("button.primary", { type: "submit" }, label);

/** Creates an input without autocompletion or spell checking. */
export function createInput(name, attributes = {}) {
  return h("input", { name, autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

const createOption = ([value, label]) => h("option", { value }, label);

/**
 * @param {string} name
 * @param {Array<string | [string, string]>} options Each a value, or a value and its label.
 * @param {object} [attributes]
 */
export function createSelect(name, options, attributes = {}) {
  const labeledOptions = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h("select", { name, ...attributes }, labeledOptions.map(createOption));
}

/**
 * @param {string} id
 * @param {Array<[string, string?]>} options Each a value and an optional label.
 */
export const createDatalist = (id, options) => h("datalist", { id }, options.map(createOption));

/** @returns {Record<string, string>} The form's values by control name. */
export const getFormValues = (form) => Object.fromEntries(new FormData(form));

/** Creates a form that calls `onSubmit` with its values. */
export function createForm(onSubmit, ...content) {
  const form = h("form.panel.stack", content);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    onSubmit(getFormValues(form));
  });
  return form;
}

/**
 * Creates a form that saves its values in the URL. Changing a select, checkbox or slider also submits it.
 * @param {URLSearchParams} params The initial values.
 * @param {(values: Record<string, string>) => void} onSubmit
 */
export function createUrlBoundForm(params, onSubmit, ...content) {
  const form = createForm((values) => {
    saveStateInUrl(values);
    onSubmit(values);
  }, content);
  for (const [name, value] of params) {
    const control = form.elements.namedItem(name);
    if (!control) continue;
    if (control.options && ![...control.options].some((option) => option.value === value)) continue;
    if (control.type === "checkbox") control.checked = true;
    else control.value = value;
    if (value !== control.defaultValue) control.closest("details")?.setAttribute("open", "");
  }
  form.addEventListener("change", ({ target }) => {
    if (target.matches("select, [type=checkbox], [type=range]")) form.requestSubmit();
  });
  return form;
}
