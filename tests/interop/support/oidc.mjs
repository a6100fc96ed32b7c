// An OpenID provider on loopback. Its login page takes any name and password.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import Provider from "oidc-provider";

const { PORT, CLIENT_SECRET, CLIENT_JWK } = process.env;

const person = {
  client_id: "person",
  application_type: "native",
  token_endpoint_auth_method: "none",
  redirect_uris: ["http://127.0.0.1/callback"],
  grant_types: ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"],
};
const service = {
  client_secret: CLIENT_SECRET,
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
};
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

const provider = new Provider(`http://127.0.0.1:${PORT}`, {
  clients: [
    person,
    { ...service, client_id: "service-basic" },
    { ...service, client_id: "service-post", token_endpoint_auth_method: "client_secret_post" },
    {
      ...service,
      client_id: "service-key",
      token_endpoint_auth_method: "private_key_jwt",
      jwks: { keys: [JSON.parse(CLIENT_JWK)] },
    },
  ],
  scopes: ["openid", "offline_access", "api"],
  features: {
    clientCredentials: { enabled: true },
    deviceFlow: { enabled: true },
    introspection: { enabled: true },
    revocation: { enabled: true },
    // A request that names a `resource` gets a JWT with that audience.
    resourceIndicators: {
      getResourceServerInfo: (context, audience) => ({
        audience,
        scope: "api",
        accessTokenFormat: "jwt",
        accessTokenTTL: Number(context.get("Test-Token-Seconds") || 3600),
      }),
    },
  },
  // Someone who signs in as `ann.reader` has the role `reader`.
  extraTokenClaims: (_context, token) => ({ role: token.accountId?.split(".")[1] }),
  rotateRefreshToken: true,
  cookies: { keys: [randomUUID()] },
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
});

// The stock pages import a web font, which a browser must not fetch.
provider.use(async (context, next) => {
  await next();
  context.set("Content-Security-Policy", "default-src 'self' 'unsafe-inline'");
});

const [accessTokens, refreshTokens, grants, refusals] = [[], [], [], []];
provider.on("access_token.saved", (token) => accessTokens.push(token));
provider.on("client_credentials.saved", (token) => accessTokens.push(token));
provider.on("refresh_token.saved", (token) => refreshTokens.push(token));
provider.on("grant.success", (context) => grants.push(context.oidc.params.grant_type));
provider.on("grant.error", (_context, error) => refusals.push(error.error));

// A view of the provider's state, and the one API that a service's token opens.
const testRoutes = {
  "/test/end-access-tokens": () => Promise.all(accessTokens.splice(0).map((token) => token.destroy())),
  "/test/grants": () => grants,
  "/test/refusals": () => refusals.length,
  "/test/live-refresh-tokens": async () => {
    const found = await Promise.all(refreshTokens.map((token) => provider.RefreshToken.find(token.jti)));
    return found.filter((token) => token?.isValid).length;
  },
  "/test/service": async (context) => {
    const token = await provider.ClientCredentials.find(context.get("Authorization").replace("Bearer ", ""));
    context.assert(token, 401);
    return { client: token.clientId, scope: token.scope };
  },
};
provider.use(async (context, next) => {
  const route = testRoutes[context.path];
  if (!route) return next();
  context.type = "json";
  context.body = JSON.stringify(await route(context));
});

provider.listen(Number(PORT), "127.0.0.1");
