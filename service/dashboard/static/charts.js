// Draws each [data-chart]; its data comes from charts.py.
"use strict";
(() => {
  if (!document.querySelector("[data-chart]")) return;
  const HEIGHT = 200;
  const zone = document.body.dataset.zone;
  // Asked for at each draw, so that a switch between light and dark needs only a redraw.
  const colour = (name, alpha = "") => () => getComputedStyle(document.body).getPropertyValue(name).trim() + alpha;
  const LOOKS = {
    Average: { stroke: colour("--accent"), fill: colour("--accent", "2e"), width: 1.5 },
    Peak: { stroke: colour("--peak"), width: 1 },
    Limit: { stroke: colour("--muted"), width: 1, dash: [5, 4] },
  };
  const figure = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });
  const inZone = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: zone, ...options });
  const day = inZone({ day: "numeric", month: "short" });
  const clock = inZone({ hour: "2-digit", minute: "2-digit" });

  function drawMarks(plot, marks) {
    const { ctx, bbox } = plot;
    ctx.save();
    ctx.strokeStyle = ctx.fillStyle = colour("--ink")();
    ctx.setLineDash([2, 3]);
    ctx.font = `${11 * devicePixelRatio}px system-ui, sans-serif`;
    ctx.textAlign = "center";
    ctx.textBaseline = "bottom";
    for (const { time, label } of marks.filter(({ time }) => time >= plot.scales.x.min && time <= plot.scales.x.max)) {
      const x = plot.valToPos(time, "x", true);
      ctx.beginPath();
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
      ctx.stroke();
      ctx.fillText(label, x, bbox.top - 1);
    }
    ctx.restore();
  }

  for (const element of document.querySelectorAll("[data-chart]")) {
    const chart = JSON.parse(element.dataset.chart);
    const axis = { stroke: colour("--muted"), grid: { stroke: colour("--rule"), width: 1 }, ticks: { show: false } };
    const tick = (time) => (clock.format(time * 1000) === "00:00" ? day : clock).format(time * 1000);
    const options = {
      width: element.clientWidth,
      height: HEIGHT,
      padding: [16, 14, 0, 0],
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), zone),
      scales: { y: { range: (_, __, max) => [0, max * 1.08 || 1] } },
      axes: [
        { ...axis, size: 28, space: 60, values: (_, times) => times.map(tick) },
        { ...axis, values: (_, values) => values.map(figure.format) },
      ],
      series: [
        { label: " ", value: (_, t) => (t == null ? "" : `${day.format(t * 1000)} ${clock.format(t * 1000)}`) },
        ...chart.series.map(({ label }) => ({
          label,
          ...LOOKS[label],
          paths: uPlot.paths.stepped({ align: 1 }),
          points: { show: false },
          value: (_, value) => (value == null ? "" : figure.format(value)),
        })),
      ],
      hooks: { draw: [(plot) => drawMarks(plot, chart.marks)] },
    };
    const plot = new uPlot(options, [chart.times, ...chart.series.map(({ values }) => values)], element);
    new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT })).observe(element);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(true, true));
  }
})();
