// What the charts share. Each brings its own white ground, so it reads alike on light and dark pages.
// The colours are from the Okabe-Ito palette, which colour-blind readers can tell apart.
const COLOURS = {
  blue: '#0072b2',
  red: '#d55e00',
  green: '#009e73',
  orange: '#e69f00',
  pink: '#cc79a7',
  grey: '#8c959f',
};
const INK = '#1f2328';
const FAINT = '#57606a';
const WIDTH = 840;

const heading = (text, subtext) => ({
  text,
  subtext,
  left: 16,
  top: 12,
  textStyle: { color: INK, fontSize: 17 },
  subtextStyle: { color: FAINT, fontSize: 13 },
});

const legend = (more) => ({
  top: 68,
  left: 16,
  itemGap: 30,
  textStyle: { color: INK, fontSize: 13 },
  ...more,
});

const axis = (name, nameGap, more) => ({
  name,
  nameGap,
  nameLocation: 'middle',
  nameTextStyle: { color: FAINT, fontSize: 13 },
  ...more,
  axisLabel: { color: INK, fontSize: 12, ...more?.axisLabel },
});

/** Dashed lines across a series, each given as `{ xAxis, name }`. */
const marks = (data) => ({
  symbol: 'none',
  lineStyle: { color: FAINT, type: 'dashed' },
  label: { formatter: '{b}', color: FAINT },
  data,
});

module.exports = { COLOURS, INK, WIDTH, axis, heading, legend, marks };
