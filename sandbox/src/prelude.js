// What a script sees, and the driver through which the interpreter runs it.
//
// Nothing here is trusted: a script can change any prototype that this code uses. The limits are
// kept by the interpreter, which takes calls from the queue only while the script is waiting.
(native) => {
  const { parse, stringify, rawJSON } = JSON;

  // A decimal with more digits than a float has. It computes as a float, and prints in full.
  class LongDecimal extends Number {
    #digits;
    constructor(digits) {
      super(digits);
      this.#digits = digits;
    }
    toString() {
      return this.#digits;
    }
    toJSON() {
      return rawJSON(this.#digits);
    }
  }

  function keepDigits(_key, value, { source }) {
    if (typeof value !== "number" || source.length < 16) return value;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    return native.fitsAFloat(source) ? value : new LongDecimal(source);
  }

  function parseExactly(json, hasLongNumber) {
    return hasLongNumber ? parse(json, keepDigits) : parse(json);
  }

  function writable(_key, value) {
    // Slicing a string can split a character, and half of one is not valid JSON to most readers.
    if (typeof value === "string") return value.toWellFormed();
    if (typeof value !== "object") return value;
    // JSON.stringify would write each of these as `{}`, and lose it in silence.
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set || value instanceof Iterator) return [...value];
    if (value instanceof Error) return { ...value, message: value.message };
    if (value instanceof Promise) throw new TypeError("it holds a promise: add `await`, or use Promise.all");
    return value;
  }

  function isNotFinite(value) {
    return typeof value === "number" && !Number.isFinite(value);
  }

  function showable(key, value) {
    return isNotFinite(value) ? String(value) : writable(key, value);
  }

  function sendable(key, value) {
    if (isNotFinite(value)) throw new TypeError(`the argument \`${key}\` is ${value}`);
    return writable(key, value);
  }

  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value, showable);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  const queue = [];
  const waiting = new Map();
  const causes = new WeakMap();
  const unhandled = new Map();

  function call(tool, form, args) {
    // Made now, so that its stack names the line of the call.
    const error = new Error();
    return new Promise((resolve, reject) => {
      const json = stringify(args ?? {}, sendable);
      if (!json?.startsWith("{")) throw new TypeError(`api.${tool} takes one object of arguments`);
      queue.push({ tool, form, json, resolve, reject, error });
    });
  }

  // `await api` and JSON.stringify(api) look for `then` and `toJSON`.
  function isToolName(name) {
    return typeof name === "string" && name !== "then" && name !== "toJSON";
  }

  function toolNamed(_target, name) {
    if (!isToolName(name)) return undefined;
    const tool = (args) => call(name, "result", args);
    tool.all = (args) => call(name, "all", args);
    tool.raw = (args) => call(name, "raw", args);
    // With several connectors, `api.erp.get_order` is as natural as `api.erp_get_order`.
    const inner = (member) => (isToolName(member) ? toolNamed(null, `${name}_${member}`) : undefined);
    return new Proxy(tool, { get: (own, member) => (member in own ? own[member] : inner(member)) });
  }

  function sum(values) {
    if (typeof values !== "object" || !values?.[Symbol.iterator]) throw new TypeError("sum() takes an array");
    const numbers = [];
    for (const value of values) {
      if (value !== null) numbers.push(Array.isArray(value) ? "an array" : String(value));
    }
    numbers.push("");
    const total = native.sum(numbers.join("\0"));
    return native.fitsAFloat(total) ? Number(total) : total;
  }

  function sleep(ms) {
    return new Promise((resolve) => waiting.set(native.startTimer(Number(ms)), { resolve }));
  }

  function ofText(name) {
    return (value) => {
      if (typeof value !== "string") throw new TypeError(`${name}() takes a string, not ${typeof value}`);
      return native[name](value.toWellFormed());
    };
  }

  function log(...values) {
    native.log(values.map(show).join(" ").toWellFormed());
  }

  function take(id) {
    const waiter = waiting.get(id);
    waiting.delete(id);
    return waiter;
  }

  Object.defineProperty(BigInt.prototype, "toJSON", {
    value() {
      return rawJSON(this.toString());
    },
  });
  JSON.parse = (json, reviver) =>
    reviver ? parse(json, reviver) : parseExactly(json, native.hasLongNumber(String(json).toWellFormed()));
  Object.assign(globalThis, {
    api: new Proxy({}, { get: toolNamed }),
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
    sum,
    sleep,
    text: ofText("text"),
    base64: ofText("base64"),
  });

  return {
    parse: parseExactly,
    write: (result) => stringify(result, showable),
    queued: () => queue.length,
    nextCall(id) {
      const next = queue.shift();
      waiting.set(id, next);
      return next;
    },
    wake: (id) => take(id).resolve(),
    succeed(id, json, hasLongNumber) {
      take(id).resolve(parseExactly(json, hasLongNumber));
    },
    fail(id, json) {
      const { error, reject } = take(id);
      causes.set(error, json);
      reject(Object.assign(error, parseExactly(json, true)));
    },
    noteRejection(promise, reason, isHandled) {
      if (isHandled) unhandled.delete(promise);
      else unhandled.set(promise, reason);
    },
    throwUnhandled() {
      for (const reason of unhandled.values()) throw reason;
    },
    explain(thrown) {
      const cause = causes.get(thrown) ?? causes.get(thrown?.cause);
      const isPlain = thrown instanceof Error && thrown.name === "Error" && thrown.message;
      return { message: (isPlain ? String(thrown.message) : show(thrown)).slice(0, 2000).toWellFormed(), cause };
    },
  };
};
