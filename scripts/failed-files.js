// A reporter for node:test that lists the file of each failed test.
module.exports = async function* failedFiles(events) {
  for await (const { type, data } of events) if (type === 'test:fail') yield `${data.file}\n`;
};
