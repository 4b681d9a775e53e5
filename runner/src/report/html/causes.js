// Lays out what `--explain` found. It follows page.js, whose helpers it uses.

function explanation({ follows, causes, notes, pictures }) {
  return [
    follows && element("p", follows),
    causes.map((cause) => element("div.cause",
      element("p", element("b", "Cause: "), cause.headline),
      cause.places.map((place) => sourceAt(place, "")),
      cause.more > 0 && element("p.faint", `… and ${number(cause.more)} more, which the JSON report lists`),
      cause.emulation && element("p.faint", `Note: ${cause.emulation}.`),
      element("p", element("b", "Fix: "), cause.fix))),
    notes.map((note) => element("p.faint", note)),
    pictures.map(comparePictures),
  ];
}

function sourceAt({ at, line, function: name, source, inside }, before) {
  const row = ([own, text]) => element(own === line ? "div.guilty" : "div", `${String(own).padStart(5)}  ${text}`);
  return [
    element("figure", element("figcaption.mono", `${before}${at}  ${name}`), source.length > 0 && element("pre", source.map(row))),
    inside && sourceAt(inside, "inside "),
  ];
}

/** Two images, and a third in which the pixels that differ are red. */
function comparePictures({ file, sides }) {
  const images = sides.map(([name, src]) => Object.assign(element("img"), { src, alt: `${file} on ${name}` }));
  const [canvas, caption] = [element("canvas"), element("figcaption")];
  Promise.all(images.map((image) => image.decode())).then(
    () => caption.append(paintDifference(images, canvas)),
    () => caption.append("This browser cannot read them both."));
  return element("div.pictures",
    images.map((image) => element("figure", element("figcaption", image.alt), image)),
    element("figure", caption, canvas));
}

/** Gives the difference in words. */
function paintDifference(images, canvas) {
  const width = (canvas.width = Math.max(...images.map((image) => image.naturalWidth)));
  const height = (canvas.height = Math.max(...images.map((image) => image.naturalHeight)));
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const [first, second] = images.map((image) => {
    context.clearRect(0, 0, width, height);
    context.drawImage(image, 0, 0);
    return context.getImageData(0, 0, width, height);
  });
  let count = 0, earliest;
  for (let at = 0; at < first.data.length; at += 4) {
    if ([0, 1, 2, 3].some((channel) => first.data[at + channel] !== second.data[at + channel])) {
      first.data.set([255, 0, 0, 255], at);
      earliest ??= at / 4;
      count++;
    } else {
      first.data[at + 3] /= 5;
    }
  }
  context.putImageData(first, 0, 0);
  if (count === 0) return "No pixel differs at 8 bits a channel.";
  return `Pixels that differ: ${number(count)} of ${number(width * height)}, the first at ${earliest % width}, ${Math.floor(earliest / width)}`;
}
