// One operation is a frame without the drawing: move 500 meshes, cull them, and pick one with a ray.
const assert = require('node:assert/strict');
const { importLibrary } = require('./library.js');

module.exports = async () => {
  const three = await importLibrary('three/src/Three.js');
  const scene = new three.Scene();
  const [geometry, material] = [new three.SphereGeometry(1, 24, 16), new three.MeshBasicMaterial()];
  for (let index = 0; index < 500; index++) {
    const mesh = new three.Mesh(geometry, material);
    mesh.position.set(
      (index % 10) * 3 - 15,
      (Math.floor(index / 10) % 10) * 3 - 15,
      -20 - Math.floor(index / 100) * 3,
    );
    scene.add(mesh);
  }
  const camera = new three.PerspectiveCamera(60, 16 / 9, 0.1, 100);
  const frustum = new three.Frustum().setFromProjectionMatrix(camera.projectionMatrix);
  const ray = new three.Raycaster();
  ray.setFromCamera(new three.Vector2(0.01, 0.01), camera);
  function operation() {
    for (const mesh of scene.children) mesh.rotateX(0.01).rotateY(0.02);
    scene.updateMatrixWorld();
    assert.ok(scene.children.filter((mesh) => frustum.intersectsObject(mesh)).length > 0);
    assert.ok(ray.intersectObjects(scene.children).length > 0);
  }
  return { operation };
};
