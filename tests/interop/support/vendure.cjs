// A Vendure shop with one country and one way to pay. It creates the file `ready` once it has them.
const { writeFileSync } = require("node:fs");
const { bootstrap, DefaultLogger, dummyPaymentHandler, LogLevel, Populator } = require("@vendure/core");

const [port, database, password] = process.argv.slice(2);

async function start() {
  const app = await bootstrap({
    apiOptions: { hostname: "127.0.0.1", port: Number(port), adminListQueryLimit: 10 },
    authOptions: { tokenMethod: "bearer", superadminCredentials: { identifier: "admin", password } },
    dbConnectionOptions: { type: "postgres", url: database, synchronize: true },
    paymentOptions: { paymentMethodHandlers: [dummyPaymentHandler] },
    logger: new DefaultLogger({ level: LogLevel.Warn }),
  });
  const settlesAtOnce = [{ name: "automaticSettle", value: "true" }];
  await app.get(Populator).populateInitialData({
    defaultLanguage: "en",
    defaultZone: "Benelux",
    countries: [{ code: "BE", name: "Belgium", zone: "Benelux" }],
    taxRates: [{ name: "Normal", percentage: 21 }],
    shippingMethods: [{ name: "Van", price: 900 }],
    paymentMethods: [{ name: "Cash", handler: { code: dummyPaymentHandler.code, arguments: settlesAtOnce } }],
    collections: [],
  });
  writeFileSync("ready", "");
}

start();
