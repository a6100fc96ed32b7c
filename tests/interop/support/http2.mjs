// Answers over HTTP/2 as IIS and nginx can: it refuses a stream, or demands HTTP/1.1.
// The first part of the path picks the manner. A reply lists all that has been carried out.
import { readFileSync } from "node:fs";
import { constants, createSecureServer } from "node:http2";

const [port, certificate, key] = process.argv.slice(2);
const carriedOut = [];
let refusals = 0;

function answer(request, response) {
  const [, manner] = request.url.split("/");
  if (request.httpVersionMajor === 2) {
    request.stream.on("error", () => {});
    if (manner === "old") return request.stream.close(constants.NGHTTP2_HTTP_1_1_REQUIRED);
    if (manner === "closed" || (manner === "busy" && refusals++ === 0)) {
      return request.stream.close(constants.NGHTTP2_REFUSED_STREAM);
    }
  }
  carriedOut.push(`${request.method} over ${request.httpVersion}`);
  request.resume().on("end", () => response.end(JSON.stringify(carriedOut)));
}

const tls = { cert: readFileSync(certificate), key: readFileSync(key), allowHTTP1: true };
createSecureServer(tls, answer).listen(Number(port), "127.0.0.1");
