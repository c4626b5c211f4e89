// The server checks and measures every edit, so the figures are those that the saved file gives.
// It works from what the network saw once; the photo is not counted again.
import { pause, postJson } from "../api.js";
import { resurvey } from "../counted.js";

export const check = (scene, { counted, view }, figureAt) =>
  postJson("v1/scene/check", { scene, size: counted.size, view, figure_at: figureAt });

async function measure({ file, picture, figureAt }) {
  const checked = await check(file, picture, figureAt);
  if (checked.faults.length) return checked;
  const { counted, corrections } = picture;
  return { ...(await resurvey(counted, file, { corrections })), ...checked };
}

const TYPING_PAUSE_MS = 120;
const RETRY_MS = 2000;

// Asks one question at a time, always the latest, and again for as long as the server is away.
export class Measurer {
  #question;
  #isAsking = false;

  constructor(onAnswer) {
    this.onAnswer = onAnswer;
  }

  // With null, what is under way is dropped.
  ask(question) {
    this.#question = question;
    if (!this.#isAsking) this.#keepAsking();
  }

  async #keepAsking() {
    this.#isAsking = true;
    for (let asked; asked !== this.#question && this.#question;) {
      await pause(TYPING_PAUSE_MS);
      if (!(asked = this.#question)) break;
      const answer = await measure(asked).catch((error) => ({
        faults: [{ fields: [], words: error.message }],
        isUnanswered: !error.status || error.status === 429 || error.status >= 500,
      }));
      if (asked === this.#question) this.onAnswer(answer, asked);
      if (answer.isUnanswered) asked = await pause(RETRY_MS);
    }
    this.#isAsking = false;
  }
}
