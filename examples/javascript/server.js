// Serves the docking task over the nearglue protocol (docs/protocol.md).
//
//     npm install --no-package-lock
//     node server.js tcp://127.0.0.1:5601
//     nearglue run --env-at tcp://127.0.0.1:5601

import { decode, encode } from "@msgpack/msgpack";
import { Router } from "zeromq";

import { readArray, writeArray } from "./arrays.js";
import { Docking, actionSpace, observationSpace } from "./docking.js";

const PROTOCOL = 1;
const LANES = 4096;

class Refusal extends Error {}

const episodes = new Map(); // By lane, while they run.

function observe(crafts) {
  const rows = crafts.map((craft) => craft.observe());
  return writeArray(rows.flat(), [rows.length, rows[0].length]);
}

const calls = {
  hello: () => ({ protocol: PROTOCOL, role: "environment", name: "docking" }),

  init({ settings }) {
    const [unknown] = Object.keys(settings ?? {});
    if (unknown) throw new Refusal(`docking has no setting '${unknown}'`);
    episodes.clear();
    return {
      spec: {
        observation_space: observationSpace,
        action_space: actionSpace,
        lanes: LANES,
        rules: { max_steps: 60, generations: 20 },
      },
    };
  },

  reset({ lanes, seeds, max_steps: stepsLeft }) {
    const crafts = readArray(seeds).map((seed) => new Docking(seed));
    readArray(lanes).forEach((lane, row) => episodes.set(lane, { craft: crafts[row], stepsLeft }));
    return { observations: observe(crafts) };
  },

  step(args) {
    const lanes = readArray(args.lanes);
    const thrusts = readArray(args.actions);
    const idle = lanes.find((lane) => !episodes.has(lane));
    if (idle !== undefined) throw new Refusal(`lane ${idle} has no running episode`);

    const crafts = lanes.map((lane) => episodes.get(lane).craft);
    const [rewards, terminated, truncated] = [[], [], []];
    lanes.forEach((lane, row) => {
      const episode = episodes.get(lane);
      const outcome = episode.craft.step(thrusts[row]);
      rewards.push(outcome.reward);
      episode.stepsLeft -= 1;
      if (outcome.terminated || episode.stepsLeft === 0) {
        (outcome.terminated ? terminated : truncated).push(row);
        episodes.delete(lane);
      }
    });
    return { observations: observe(crafts), rewards: writeArray(rewards, [lanes.length]), terminated, truncated };
  },

  message: () => ({ text: "" }),

  cleanup() {
    episodes.clear();
    return {};
  },
};

function answer(frame) {
  let id = null;
  try {
    const request = decode(frame);
    id = request.id;
    if (request.protocol !== PROTOCOL) throw new Refusal(`this server speaks protocol ${PROTOCOL}`);
    if (!Object.hasOwn(calls, request.call)) throw new Refusal(`there is no call '${request.call}'`);
    return { id, result: calls[request.call](request.args) };
  } catch (error) {
    if (error instanceof Refusal) return { id, error: { type: "refused", message: error.message } };
    return { id, error: { type: "exception", message: error.message, traceback: error.stack } };
  }
}

const socket = new Router();
await socket.bind(process.argv[2] ?? "tcp://127.0.0.1:5601");
console.log(`Serving docking at ${socket.lastEndpoint}`);
for await (const [identity, frame] of socket) {
  await socket.send([identity, encode(answer(frame))]);
}
