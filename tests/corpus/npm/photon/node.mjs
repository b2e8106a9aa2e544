import { picture, require, summary } from "../support.mjs";

const photon = require("@silvia-odwyer/photon-node");
const image = new photon.PhotonImage(picture(96, 64), 96, 64);
const small = photon.resize(image, 48, 32, photon.SamplingFilter.Lanczos3);
photon.gaussian_blur(small, 2);
photon.filter(small, "oceanic");
photon.mix_with_colour(small, new photon.Rgb(200, 40, 10), 0.3);
photon.watermark(image, small, 10n, 20n);
console.log(summary(image.get_raw_pixels()));
console.log(summary(image.get_bytes_jpeg(80)));
console.log(summary(Buffer.from(image.get_base64())));
const again = photon.PhotonImage.new_from_byteslice(image.get_bytes());
console.log(`${again.get_width()} ${again.get_estimated_filesize()}`);
