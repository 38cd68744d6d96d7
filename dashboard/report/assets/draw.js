const NARROW_PX = 600;
const WRAPPED_LEGEND_PX = 36;

// A figure is laid out for paper. A narrower screen gets all of it, with less margin.
function fitted(layout, room) {
  if (room >= layout.width) return layout;
  layout.width = room;
  if (room >= NARROW_PX) return layout;
  layout.height += WRAPPED_LEGEND_PX;
  layout.margin.t += WRAPPED_LEGEND_PX;
  layout.margin.l = Math.min(layout.margin.l, 88);
  layout.margin.r = 18;
  layout.font.size = 11;
  const topLeft = { xref: "container", x: 0, yref: "container", y: 1, yanchor: "top" };
  Object.assign(layout.legend, topLeft, { tracegroupgap: 0 });
  // A finger on a chart should scroll the page.
  layout.dragmode = false;
  for (const [name, axis] of Object.entries(layout)) {
    if (name.startsWith("xaxis")) axis.nticks = layout.xaxis2 ? 3 : 4;
  }
  return layout;
}

function draw(roomOf) {
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    if (fitted(layout, roomOf(chart)).width === chart.layout?.width) continue;
    Plotly.newPlot(chart, data, layout, { displayModeBar: false, showSendToCloud: false });
  }
}

function forScreen() {
  draw(chart => (matchMedia("print").matches ? Infinity : chart.parentElement.clientWidth));
}

addEventListener("beforeprint", () => draw(() => Infinity));
addEventListener("afterprint", forScreen);
addEventListener("resize", forScreen);
forScreen();
