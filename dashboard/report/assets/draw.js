const NARROW_PX = 600;
const LEGEND_ROW_PX = 22;

// A figure is laid out for paper. A narrower screen gets all of it, with less margin.
function fitted(layout, room) {
  if (room >= layout.width) return layout;
  layout.width = room;
  if (room >= NARROW_PX) return layout;
  layout.height += 3 * LEGEND_ROW_PX;
  layout.margin = { ...layout.margin, l: 40, r: 12 };
  layout.legend = { ...layout.legend, xref: "container", x: 0, yref: "container", y: 1, yanchor: "top" };
  layout.font.size = 11;
  // A finger on a chart should scroll the page.
  layout.dragmode = false;
  for (const name of Object.keys(layout).filter(name => name.startsWith("yaxis"))) {
    layout[name].automargin = true;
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

const forScreen = () => draw(chart => matchMedia("print").matches ? Infinity : chart.parentElement.clientWidth);
addEventListener("beforeprint", () => draw(() => Infinity));
addEventListener("afterprint", forScreen);
addEventListener("resize", forScreen);
forScreen();
