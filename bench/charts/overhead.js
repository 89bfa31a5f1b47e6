// Time for the same work against plain Node, by application. Bars start at 1, which is no overhead.
const { COLOURS, INK, axis, heading, legend, marks } = require('./style.js');

const BARS = {
  lazy: ['Lazy watchdog (default)', COLOURS.blue],
  precise: ['Precise watchdog', COLOURS.orange],
  control: ['Control: plain against plain', COLOURS.grey],
};
const GOAL = 1.03;

const times = (excess) => `${(1 + excess).toFixed(2)}x`;

module.exports = (records) => ({
  height: 180 + records.length * 52,
  title: heading(
    'Overhead by application',
    `Time for the same work, against plain Node ${records[0].node}. Lower is better.`,
  ),
  legend: legend(),
  grid: { left: 160, right: 40, top: 124, bottom: 56 },
  xAxis: axis('time against plain Node', 30, {
    boundaryGap: ['8%', '8%'],
    minInterval: 0.01,
    axisLabel: { formatter: times },
  }),
  yAxis: axis('', 0, {
    type: 'category',
    inverse: true,
    data: records.map(({ data }) => data.application),
    axisLabel: { fontSize: 13 },
  }),
  series: Object.entries(BARS).map(([key, [name, color]]) => ({
    type: 'bar',
    name,
    color,
    barGap: '10%',
    barCategoryGap: '22%',
    label: {
      show: true,
      color: INK,
      fontSize: 11,
      backgroundColor: '#fff',
      formatter: ({ value }) => times(value),
    },
    data: records.map(({ data }) => {
      const value = data.elapsed[key].ratio - 1;
      return { value, label: { position: value < 0 ? 'left' : 'right' } };
    }),
    markLine:
      key === 'lazy'
        ? {
            ...marks([{ xAxis: GOAL - 1, name: `goal for lazy: ${GOAL}x`, label: { position: 'start' } }]),
            z: 1,
          }
        : undefined,
  })),
});
