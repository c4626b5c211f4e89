// A scene while it is being edited, and its conversion to and from the scene file.

const given = (object) =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value != null));

export class SceneDraft {
  zones = [];
  ignore = [];
  floorPoints = []; // { pixel: [x, y], x: metres, y: metres }
  ground = {};
  drone = {};
  alerts;

  constructor(size, view) {
    this.size = size;
    this.view = view;
  }

  // The file has been accepted by the server, so it differs from `size` by a scale at most.
  static fromFile(file, size, view) {
    const draft = new SceneDraft(size, view);
    const scaled = (point) => point.map((at, axis) => (at * size[axis]) / file.image_size[axis]);
    const { pixels = [], metres = [], ...ground } = file.ground ?? {};
    return Object.assign(draft, {
      zones: (file.zones ?? []).map((zone) => ({ ...zone, polygon: zone.polygon.map(scaled) })),
      ignore: (file.ignore ?? []).map((polygon) => polygon.map(scaled)),
      floorPoints: pixels.map((pixel, index) => ({
        pixel: scaled(pixel),
        x: metres[index][0],
        y: metres[index][1],
      })),
      ground,
      drone: file.drone ?? {},
      alerts: file.alerts,
    });
  }

  get hasGround() {
    return (
      this.floorPoints.length >= 4 && this.floorPoints.every(({ x, y }) => x != null && y != null)
    );
  }

  get hasDrone() {
    return this.drone.height_m != null && this.drone.horizontal_fov_deg != null;
  }

  get isCalibrated() {
    return this.hasGround || this.hasDrone;
  }

  get isFloorUnfinished() {
    return this.floorPoints.length > 0 && !this.hasGround;
  }

  addZone(polygon) {
    let number = this.zones.length + 1;
    while (this.zones.some(({ name }) => name === `Zone ${number}`)) number += 1;
    this.zones.push({ name: `Zone ${number}`, polygon });
  }

  toFile() {
    const pixels = this.floorPoints.map(({ pixel }) => pixel);
    const metres = this.floorPoints.map(({ x, y }) => [x, y]);
    return given({
      version: 1,
      image_size: this.size,
      zones: this.zones.map((zone) =>
        given({ ...zone, area_m2: this.isCalibrated ? null : zone.area_m2 }),
      ),
      ignore: this.ignore,
      ground: this.hasGround ? given({ pixels, metres, ...this.ground }) : null,
      drone: this.hasDrone ? given(this.drone) : null,
      alerts: this.alerts,
      view: this.view,
    });
  }
}
