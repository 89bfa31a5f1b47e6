// Throughput over time, one panel for each attack on the file server.
const { COLOURS, INK, WIDTH, axis, heading, legend, marks } = require('./style.js');

const LINES = { plain: ['Plain Node', COLOURS.red], parapet: ['With Parapet', COLOURS.blue] };
const TOP = 100;
const PANEL = 230;

function lines({ data: { series, stepMs, attacksAtMs } }, panel) {
  return Object.entries(LINES).map(([key, [name, color]]) => ({
    type: 'line',
    name,
    color,
    xAxisIndex: panel,
    yAxisIndex: panel,
    showSymbol: false,
    data: series[key].map((rate, step) => [((step + 0.5) * stepMs) / 1000, rate]),
    markLine:
      key === 'plain' ? marks(attacksAtMs.map((ms) => ({ xAxis: ms / 1000, name: 'stall' }))) : undefined,
  }));
}

module.exports = (all) => {
  const records = all.filter(({ data }) => data.series);
  const seconds = Math.max(...records.map(({ data }) => (data.series.plain.length * data.stepMs) / 1000));
  const caption = ({ measure }, panel) => ({
    text: measure.split(':')[0],
    left: 16,
    top: TOP + panel * PANEL,
    textStyle: { color: INK, fontSize: 14 },
  });
  return {
    height: TOP + records.length * PANEL + 10,
    title: [
      heading('Throughput during stalls', `Higher is better. Node ${records[0].node}.`),
      ...records.map(caption),
    ],
    legend: legend({ icon: 'roundRect', itemHeight: 4 }),
    grid: records.map((_, panel) => ({
      left: 84,
      width: WIDTH - 114,
      top: TOP + panel * PANEL + 50,
      height: PANEL - 100,
    })),
    xAxis: records.map((_, gridIndex) =>
      axis('seconds', 26, { gridIndex, max: seconds, interval: 1, splitLine: { show: false } }),
    ),
    yAxis: records.map(({ data }, gridIndex) => axis(data.unit, 56, { gridIndex, splitNumber: 3 })),
    series: records.flatMap(lines),
  };
};
