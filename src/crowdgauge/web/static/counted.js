// The network looks at a photo once. What it saw, `counted`, stays in the browser, and every
// later figure is worked out from that.
import { request } from "./api.js";
import { byId } from "./dom.js";

const COUNTING_TIMEOUT_MS = 600_000;
const SURVEY_TIMEOUT_MS = 120_000;

// Gives { counted, row, heat, legend, doubts_in_words }, and `withPhoto` { photo, view }.
export async function countPhoto(file, { model = byId("model").value, withPhoto = true } = {}) {
  const body = new FormData();
  body.set("image", file);
  body.set("model", model);
  const options = { method: "POST", body, timeoutMs: COUNTING_TIMEOUT_MS };
  // A form sends a name's quotes as %22.
  const response = await request(`v1/preview?with_photo=${withPhoto}`, options).catch((error) => {
    error.message = error.message.replace(file.name.replaceAll('"', "%22"), () => file.name);
    throw error;
  });
  const answer = await response.json();
  answer.row.source = answer.counted.source = file.name;
  return answer;
}

// The same answer, without `counted`, under a scene (or null), and any corrections and sample.
export async function resurvey(counted, scene, { points = false, ...work } = {}) {
  const body = JSON.stringify({ counted, scene, ...work });
  const options = { method: "POST", body, timeoutMs: SURVEY_TIMEOUT_MS };
  return (await request(`v1/survey?with_points=${points}`, options)).json();
}
