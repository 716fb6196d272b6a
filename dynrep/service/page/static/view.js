// The view: the text of each control that is not empty. It lives in the form, and is copied to the address.

export const element = (id) => document.getElementById(id);

const form = element("controls");
const controls = [...form.elements].filter((control) => control.name);
const sliders = [...form.querySelectorAll("[data-for]")];

export const viewOf = (address) => Object.fromEntries(new URL(address).searchParams);

export function readView() {
  const texts = [...new FormData(form)].map(([name, text]) => [name, text.trim()]);
  const view = Object.fromEntries(texts.filter(([, text]) => text));
  if (view.moment === element("moment").max) delete view.moment;
  if (view.case === "0") delete view.case;
  return view;
}

export function writeView(view) {
  for (const control of controls) {
    const text = view[control.name] ?? "";
    if (control.options && text && ![...control.options].some((option) => option.value === text)) {
      control.add(new Option(text));
    }
    if (control.type === "checkbox") control.checked = text === control.value;
    else control.value = control.type === "range" ? text || control.max : text;
  }
  element("more").open ||= Object.keys(view).some((name) => element("more").contains(element(name)));
  settle();
}

// Brings the other controls into line with one that has changed.
export function settle(changed) {
  if (changed?.dataset.for) element(changed.dataset.for).value = changed.value;
  for (const slider of sliders) {
    const box = element(slider.dataset.for);
    const value = Number((box.value || box.placeholder).replace(/^inf$/, slider.max));
    if (slider !== changed && Number.isFinite(value)) slider.value = value;
  }
  const edited = changed?.dataset.for ?? changed?.name;
  if (edited === "t_max" || edited === "points") element("times").value = "";
  if (edited === "times") element("t_max").value = element("points").value = "";
  const modes = (element("mode").value || element("mode").options[0].text).split(",");
  for (const control of controls)
    control.disabled = Boolean(control.dataset.mode) && !modes.includes(control.dataset.mode);
}

export function remember(view) {
  history.replaceState(null, "", `?${new URLSearchParams(view)}`);
  for (const link of document.querySelectorAll("nav a")) {
    const example = viewOf(link.href);
    const names = Object.keys({ ...example, ...view });
    link.ariaCurrent = names.every((name) => example[name] === view[name]);
  }
}

// A message about a setting starts with its name.
export function markAtFault(message) {
  for (const control of controls) control.ariaInvalid = message.startsWith(`${control.name}:`);
}

// The choices under the chart of the fields, which depend on the plan.
export function offerFields(plan, view) {
  const last = plan.times.length - 1;
  Object.assign(element("moment"), { max: last, value: view.moment ?? last });
  element("case").replaceChildren(...plan.cases.map(({ label }, index) => new Option(label, index)));
  element("case").value = plan.cases[view.case] ? view.case : 0;
  element("case").hidden = plan.cases.length === 1;
}
