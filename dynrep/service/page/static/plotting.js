// One look for both charts, on plotly.js.

const { Plotly } = window;
const TOUCH = matchMedia("(pointer: coarse), (width <= 46rem)");
const EXPORTED = { width: 720, height: 480 };

const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

export const ink = () => css("ink");

export function colour(index, opacity = 1) {
  const colours = css("colours").split(/\s+/);
  return (
    colours[index % colours.length] +
    Math.round(255 * opacity)
      .toString(16)
      .padStart(2, "0")
  );
}

// plotly.js reads tags in its labels, and what a user typed must stay text.
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// As on the command line, a dashed line is an approximation and nothing else.
export const dash = ({ curve, rough }) => (rough || !curve.exact ? "dash" : "solid");

export function axis(title, more) {
  const lines = {
    gridcolor: css("rule"),
    linecolor: css("rule"),
    zerolinecolor: css("rule"),
    showline: true,
  };
  return {
    title: { text: title, standoff: 6 },
    automargin: true,
    exponentformat: "power",
    hoverformat: ".4~g",
    ...lines,
    ...more,
  };
}

// The user's zoom lasts while `revision` stays the same.
export function draw(chart, traces, layout, revision) {
  const look = {
    font: { family: "system-ui, sans-serif", size: TOUCH.matches ? 11 : 13, color: ink() },
    paper_bgcolor: css("paper"),
    plot_bgcolor: css("paper"),
    margin: { l: 10, r: 12, t: 10, b: 10 },
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
    hovermode: "x unified",
    hoverlabel: { namelength: -1 },
    dragmode: TOUCH.matches ? false : "zoom", // a finger scrolls the page
    modebar: { orientation: "v" },
    uirevision: revision,
  };
  const config = { displaylogo: false, showTips: false, modeBarButtons: [["toImage", "resetScale2d"]] };
  if (!chart.data) new ResizeObserver(() => chart.hidden || Plotly.Plots.resize(chart)).observe(chart);
  return Plotly.react(
    chart,
    traces,
    { ...look, ...layout },
    TOUCH.matches ? { ...config, displayModeBar: false } : config,
  );
}

// The picture gets a title, since it leaves the form behind.
export function savePicture(chart, title, format) {
  const heading = { text: plain(title), font: { size: 14 }, y: 0.98, yanchor: "top" };
  const layout = { ...chart.layout, title: heading, margin: { ...chart.layout.margin, t: 70 } };
  const scale = format === "png" ? 2 : 1;
  return Plotly.downloadImage(
    { data: chart.data, layout },
    { format, filename: "curves", scale, ...EXPORTED },
  );
}
