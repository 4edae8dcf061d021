// A craft drifts along a line, and must come to rest at the dock at zero.

const TIME_STEP = 0.2;
const REACH = 3; // Walls on both sides stop the craft.
const TOP_SPEED = 2;
const TOLERANCE = 0.15;

export const observationSpace = { type: "box", low: [-REACH, -TOP_SPEED], high: [REACH, TOP_SPEED] };
export const actionSpace = { type: "discrete", n: 3, start: -1 }; // Thrust: left, none or right.

const clip = (value, limit) => Math.max(-limit, Math.min(limit, value));

// Uniform numbers in [0, 1) that depend on the seed alone.
function randomStream(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return state / 2 ** 32;
  };
}

export class Docking {
  constructor(seed) {
    const random = randomStream(seed);
    this.position = (random() < 0.5 ? -1 : 1) * (1 + random());
    this.speed = random() - 0.5;
  }

  observe() {
    return [this.position, this.speed];
  }

  step(thrust) {
    this.speed = clip(this.speed + thrust * TIME_STEP, TOP_SPEED);
    this.position = clip(this.position + this.speed * TIME_STEP, REACH);
    if (Math.abs(this.position) === REACH) this.speed = 0;
    const docked = Math.abs(this.position) < TOLERANCE && Math.abs(this.speed) < TOLERANCE;
    return { reward: -1 - Math.abs(this.position), terminated: docked };
  }
}
