// What a script sees, and the driver through which the interpreter runs it.
//
// Nothing here is trusted: a script can change any prototype that this code uses. The limits are
// kept by the interpreter, which takes calls from the queue only while the script is waiting.
(/** @type {Native} */ native) => {
  const { parse, stringify, rawJSON } = JSON;

  // A decimal with more digits than a float has. It computes as a float, and prints in full.
  class LongDecimal extends Number {
    #digits;
    /** @param {string} digits */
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

  /** @type {(key: string, value: unknown, context: { source: string }) => unknown} */
  function keepDigits(_key, value, { source }) {
    if (typeof value !== "number" || source.length < 16) return value;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    return native.fitsAFloat(source) ? value : new LongDecimal(source);
  }

  /** @type {(json: string, hasLongNumber: boolean) => unknown} */
  function parseExactly(json, hasLongNumber) {
    return hasLongNumber ? parse(json, keepDigits) : parse(json);
  }

  /** @type {(key: string, value: unknown) => unknown} */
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

  /** @type {(value: unknown) => boolean} */
  function isNotFinite(value) {
    return typeof value === "number" && !Number.isFinite(value);
  }

  /** @type {(key: string, value: unknown) => unknown} */
  function showable(key, value) {
    return isNotFinite(value) ? String(value) : writable(key, value);
  }

  /** @type {(key: string, value: unknown) => unknown} */
  function sendable(key, value) {
    if (isNotFinite(value)) throw new TypeError(`the argument \`${key}\` is ${value}`);
    return writable(key, value);
  }

  /** @type {(value: unknown) => string} */
  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return stringify(value, showable);
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  /** @type {QueuedCall[]} */
  const queue = [];
  /** @type {Map<number, Waiter>} */
  const waiting = new Map();
  /** @type {WeakMap<object, string>} */
  const causes = new WeakMap();
  /** @type {Map<Promise<unknown>, unknown>} */
  const unhandled = new Map();

  /** @type {(tool: string, form: CallForm, args: unknown) => Promise<unknown>} */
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
  /** @type {(name: string | symbol) => name is string} */
  function isToolName(name) {
    return typeof name === "string" && name !== "then" && name !== "toJSON";
  }

  /** @type {(target: unknown, name: string | symbol) => object | undefined} */
  function toolNamed(_target, name) {
    if (!isToolName(name)) return undefined;
    const tool = (/** @type {unknown} */ args) => call(name, "result", args);
    tool.all = (/** @type {unknown} */ args) => call(name, "all", args);
    tool.raw = (/** @type {unknown} */ args) => call(name, "raw", args);
    // With several connectors, `api.erp.get_order` is as natural as `api.erp_get_order`.
    /** @type {(member: string | symbol) => object | undefined} */
    const inner = (member) => (isToolName(member) ? toolNamed(null, `${name}_${member}`) : undefined);
    return new Proxy(tool, {
      get: (own, member) => (member in own ? Reflect.get(own, member) : inner(member)),
    });
  }

  /** @type {(values: Iterable<unknown>) => number | string} */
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

  /** @type {(ms: unknown) => Promise<unknown>} */
  function sleep(ms) {
    return new Promise((resolve) => waiting.set(native.startTimer(Number(ms)), { resolve }));
  }

  /** @type {(name: "text" | "base64") => (value: unknown) => string} */
  function ofText(name) {
    return (value) => {
      if (typeof value !== "string") throw new TypeError(`${name}() takes a string, not ${typeof value}`);
      return native[name](value.toWellFormed());
    };
  }

  /** @type {(...values: unknown[]) => void} */
  function log(...values) {
    native.log(values.map(show).join(" ").toWellFormed());
  }

  /** @type {(id: number) => Waiter | undefined} */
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
    /** @type {(result: unknown) => string} */
    write: (result) => stringify(result, showable),
    queued: () => queue.length,
    /** @type {(id: number) => QueuedCall | undefined} */
    nextCall(id) {
      const next = queue.shift();
      if (next) waiting.set(id, next);
      return next;
    },
    /** @type {(id: number) => void} */
    wake: (id) => take(id)?.resolve(),
    /** @type {(id: number, json: string, hasLongNumber: boolean) => void} */
    succeed(id, json, hasLongNumber) {
      take(id)?.resolve(parseExactly(json, hasLongNumber));
    },
    /** @type {(id: number, json: string) => void} */
    fail(id, json) {
      const { error, reject } = /** @type {QueuedCall} */ (take(id));
      causes.set(error, json);
      reject(Object.assign(error, parseExactly(json, true)));
    },
    /** @type {(promise: Promise<unknown>, reason: unknown, isHandled: boolean) => void} */
    noteRejection(promise, reason, isHandled) {
      if (isHandled) unhandled.delete(promise);
      else unhandled.set(promise, reason);
    },
    throwUnhandled() {
      for (const reason of unhandled.values()) throw reason;
    },
    /** @type {(thrown: unknown) => { message: string, cause: string | undefined }} */
    explain(thrown) {
      const cause = causes.get(Object(thrown)) ?? causes.get(Object(thrown).cause);
      const isPlain = thrown instanceof Error && thrown.name === "Error" && thrown.message;
      return {
        message: (isPlain ? String(thrown.message) : show(thrown)).slice(0, 2000).toWellFormed(),
        cause,
      };
    },
  };
};
