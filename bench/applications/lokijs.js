// One operation fills an indexed collection, queries and updates it, and saves the database to disk.
const assert = require('node:assert/strict');
const { promisify } = require('node:util');
const Loki = require('./library.js').library('lokijs');

const SIZE = 1000;

module.exports = () => {
  const database = new Loki('database.json');
  const users = database.addCollection('users', { unique: ['name'], indices: ['age'] });
  async function operation() {
    users.clear();
    for (let id = 0; id < SIZE; id++) users.insert({ name: `user-${id}`, age: id % 50, visits: 0 });
    for (let age = 0; age < 50; age++) {
      assert.equal(users.chain().find({ age }).simplesort('name').data().length, SIZE / 50);
    }
    for (let id = 0; id < SIZE; id += 5) {
      users.update(Object.assign(users.by('name', `user-${id}`), { visits: 1 }));
    }
    assert.equal(users.count({ visits: 1 }), SIZE / 5);
    await promisify(database.saveDatabase).call(database);
  }
  return { operation };
};
