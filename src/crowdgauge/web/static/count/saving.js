// Downloads. The server writes them, so that they are what the command would give.
import { download, shortName } from "../downloads.js";
import { modelOf, photos, workText } from "./album.js";
import { checkScenesApplied } from "./hand-over.js";
import { layersOf, modelsThatCounted, post, postList, postWithPhoto, statusOf } from "./results.js";

async function save(photo, ending, ask) {
  await checkScenesApplied([photo]);
  const name = `${shortName(photo.name)}.${shortName(modelOf(photo))}.${ending}`;
  download(name, await (await ask()).blob());
}

export const savePicture = (photo, show, credit) =>
  save(photo, `${show}.print.jpg`, () => postWithPhoto("picture", photo, { show, credit }));

export const saveRecord = (photo, credit) =>
  save(photo, "record.html", () => postWithPhoto("record", photo, { credit }));

export const saveWork = (photo) =>
  save(photo, "work.json", async () => post("file", await workText(photo)));

export const savePoints = (photo) =>
  save(photo, "points.csv", async () => post("points", await workText(photo)));

// Every model that has counted a photo gives a row, and so does a failure of the chosen one.
const rowsToSave = () =>
  photos().flatMap((photo) =>
    [...new Set([...modelsThatCounted(photo), modelOf(photo)])].map((model) => ({
      photo,
      model,
      ...statusOf(photo, model),
    })),
  );

export const areRowsReady = () =>
  rowsToSave().every(({ isFresh, result, error }) => isFresh || (error && !result));

const asRow = ({ photo, model, result, error }) =>
  result?.row ?? { source: photo.name, model, error };

function rowsName(suffix) {
  const models = new Set(rowsToSave().map(({ model }) => shortName(model)));
  return `rows.${[...models].join("+")}.${suffix}`;
}

export async function saveRowsCsv() {
  await checkScenesApplied(photos());
  download(rowsName("csv"), await (await postList("rows", rowsToSave().map(asRow))).blob());
}

export async function saveRowsJson() {
  await checkScenesApplied(photos());
  const withPoints = async (one) => {
    const layers = await layersOf(one.photo, one.model);
    return { ...asRow(one), points: layers?.points };
  };
  download(rowsName("json"), JSON.stringify(await Promise.all(rowsToSave().map(withPoints))));
}
