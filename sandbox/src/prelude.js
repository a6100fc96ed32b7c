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

  // Tryton's amounts and dates are objects, which would compare as "[object Object]".
  /** @type {Record<string, ThisType<Record<string, string>> & object>} */
  const TAGGED = {
    Decimal: {
      valueOf() {
        return Number(this.decimal);
      },
      toString() {
        return this.decimal;
      },
    },
    date: { toString: isoText, [Symbol.toPrimitive]: textForADate },
    datetime: { toString: isoText, [Symbol.toPrimitive]: textForADate },
  };
  for (const prototype of Object.values(TAGGED)) {
    for (const key of Object.keys(prototype)) Object.defineProperty(prototype, key, { enumerable: false });
  }

  // `<` does not say what is on its other side, and text beside a Date is always false.
  /** @type {(this: object, hint: string) => string} */
  function textForADate(hint) {
    if (hint !== "number") return this.toString();
    throw new TypeError('this date is an object: compare String(date) with ISO text, such as "2026-03-31"');
  }

  /** @type {(this: Record<string, string>) => string} */
  function isoText() {
    const two = (/** @type {string} */ part) => String(this[part]).padStart(2, "0");
    const day = ["year", "month", "day"].map(two).join("-");
    return "hour" in this ? `${day}T${["hour", "minute", "second"].map(two).join(":")}Z` : day;
  }

  /** @type {(key: string, value: any, context: { source: string }) => unknown} */
  function revive(_key, value, { source }) {
    if (Object.hasOwn(TAGGED, value?.__class__)) return Object.setPrototypeOf(value, TAGGED[value.__class__]);
    if (typeof value !== "number" || source.length < 16) return value;
    if (/^-?\d+$/.test(source)) return Number.isSafeInteger(value) ? value : BigInt(source);
    return native.fitsAFloat(source) ? value : new LongDecimal(source);
  }

  /** @type {(json: string, needsReviving: boolean) => unknown} */
  function parseExactly(json, needsReviving) {
    return needsReviving ? parse(json, revive) : parse(json);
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
    if (typeof value === "number") return sendableNumber(key, value);
    if (typeof value === "string" && isNoisyText(value)) {
      throw new TypeError(`the argument \`${key}\` is "${value}", with binary noise: use round(x, places)`);
    }
    return writable(key, value);
  }

  /** @type {(key: string, value: number) => number} */
  function sendableNumber(key, value) {
    if (!Number.isInteger(value)) return native.settled(value);
    if (Number.isSafeInteger(value) || native.isGiven(value)) return value;
    throw new TypeError(
      `the argument \`${key}\` is a Number past 2^53, which may have lost digits: ` +
        "write it in quotes, or as a BigInt with a last `n`, and never pass an id through Number()",
    );
  }

  // Text is never changed, since it may only look like a number.
  /** @type {(text: string) => boolean} */
  function isNoisyText(text) {
    if (text.length < 16 || !/^-?\d+\.\d*(0{8}|9{8})\d{1,5}$/.test(text)) return false;
    return String(Number(text)) === text && native.settled(Number(text)) !== Number(text);
  }

  /** @type {(value: unknown) => string} */
  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return whileWriting("result", () => stringify(value, showable));
    } catch {
      return Object.prototype.toString.call(value);
    }
  }

  // What is being written as JSON, if it is not the script's own doing.
  /** @type {"arguments" | "result" | undefined} */
  let writing;

  /** @type {<T>(what: "arguments" | "result", write: () => T) => T} */
  function whileWriting(what, write) {
    const before = writing;
    writing = what;
    try {
      return write();
    } finally {
      writing = before;
    }
  }

  // A part of a planned write's result, which can only be passed whole to a later write.
  /** @type {(token: string, call: number, path: string[]) => object} */
  function later(token, call, path) {
    const name = `${path.length ? `\`${path.join(".")}\`` : "the result"} of write ${call + 1}`;
    /** @type {() => never} */
    function refuse() {
      throw new TypeError(`${name} is known only when the plan is applied: pass it whole to a later write`);
    }
    function toJSON() {
      if (writing === "arguments") return { later: token, call, path };
      return writing ? `<${name.replaceAll("`", "")}>` : refuse();
    }
    /** @type {(target: unknown, key: string | symbol) => unknown} */
    function get(_target, key) {
      if (key === "then") return undefined;
      if (key === "toJSON") return toJSON;
      const isAUse = typeof key === "symbol" || key in Object.prototype;
      return isAUse ? refuse() : later(token, call, [...path, key]);
    }
    return new Proxy({}, { get, has: refuse, ownKeys: refuse, set: refuse });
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
      /** @type {Map<string, string[]>} */
      const lost = new Map();
      let argument = "";
      /** @type {(this: unknown, key: string, value: unknown) => unknown} */
      function noteLosses(key, value) {
        if (this === args) argument = key;
        const isLost = value === undefined || typeof value === "function";
        if (isLost && !Array.isArray(this)) lost.set(`${argument}.${key}`, [argument, key]);
        return sendable(key, value);
      }
      const json = whileWriting("arguments", () => stringify(args ?? {}, noteLosses));
      if (!json?.startsWith("{")) throw new TypeError(`api.${tool} takes one object of arguments`);
      const undefinedKeys = stringify([...lost.values()], writable);
      queue.push({ tool, form, json, undefinedKeys, resolve, reject, error });
    });
  }

  /** @type {(action: FileAction, name: unknown, given: unknown) => Promise<unknown>} */
  function useFiles(action, name, given) {
    const error = new Error();
    return new Promise((resolve, reject) => {
      if (typeof name !== "string") throw new TypeError(`files.${action}() takes a name first`);
      if (given === undefined || given === null) throw new TypeError("files.save() takes rows or text");
      const json = stringify(given, sendable);
      queue.push({
        tool: name.toWellFormed(),
        form: action,
        json,
        undefinedKeys: "",
        resolve,
        reject,
        error,
      });
    });
  }

  /** @type {Record<FileAction, (name: unknown, given: unknown) => Promise<unknown>>} */
  const files = {
    list: (folder) => useFiles("list", folder ?? "", {}),
    text: (name, options) => useFiles("text", name, options ?? {}),
    rows: (name, options) => useFiles("rows", name, options ?? {}),
    save: (name, contents) => useFiles("save", name, contents),
  };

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

  /** @type {(value: unknown) => string} */
  function digitsOf(value) {
    if (typeof value === "number") return String(Number.isInteger(value) ? value : native.settled(value));
    if (Array.isArray(value)) return "an array";
    // Tryton's way to write an amount.
    const { __class__, decimal } = Object(value);
    return String(__class__ === "Decimal" ? decimal : value).replaceAll("\0", "?");
  }

  /** @type {(digits: string) => number | string} */
  function exactly(digits) {
    native.noteGiven(digits);
    return native.fitsAFloat(digits) ? Number(digits) : digits;
  }

  /** @type {(values: Iterable<unknown>) => number | string} */
  function sum(values) {
    if (typeof values !== "object" || !values?.[Symbol.iterator]) throw new TypeError("sum() takes an array");
    const numbers = [];
    for (const value of values) {
      if (value !== null) numbers.push(digitsOf(value));
    }
    return exactly(native.sum([...numbers, ""].join("\0")));
  }

  /** @type {(...factors: unknown[]) => number | string} */
  function product(...factors) {
    if (factors.length === 0) throw new TypeError("product() takes numbers");
    return exactly(native.product([...factors.flat().map(digitsOf), ""].join("\0")));
  }

  /** @type {(value: unknown, places?: number) => number | string} */
  function round(value, places = 0) {
    if (!Number.isInteger(places)) throw new TypeError("round() takes a whole number of places");
    return exactly(native.round(digitsOf(value), places));
  }

  /** @type {(time: Date | number | string, zone: unknown) => string} */
  function localTime(time, zone) {
    if (typeof zone !== "string") throw new TypeError('give a time and a zone, such as "Europe/Berlin"');
    if (Object.hasOwn(TAGGED, Object(time).__class__)) return localTime(String(time), zone);
    // JavaScript would read a time with no zone by the clock of whichever machine this is.
    if (typeof time === "string" && !/:\d\d(\.\d+)? ?(Z|GMT|UTC|[+-]\d\d:?\d\d)$/i.test(time)) {
      throw new TypeError(`"${time}" names no zone; if it is UTC, add a last "Z"`);
    }
    if (typeof time === "number" && time !== 0 && Math.abs(time) < 1e11) {
      throw new TypeError(`${time} may not be milliseconds: pass a Date, such as new Date(seconds * 1000)`);
    }
    return native.localTime(new Date(time ?? Number.NaN).getTime(), zone.toWellFormed());
  }

  /** @type {(time: Date | number | string, zone: unknown) => string} */
  function localDate(time, zone) {
    return localTime(time, zone).split("T")[0];
  }

  // QuickJS has these methods, and ignores their locale and options.
  /** @type {(prototype: any, method: string, ownArguments: number, advice: string) => void} */
  function refuseLocales(prototype, method, ownArguments, advice) {
    const plain = prototype[method];
    /** @type {(this: unknown, ...given: unknown[]) => unknown} */
    function strict(...given) {
      if (given.slice(ownArguments).every((it) => it === undefined)) return plain.apply(this, given);
      throw new TypeError(`${method}() has no locales or options here: ${advice}`);
    }
    Object.defineProperty(prototype, method, { value: strict, writable: true, configurable: true });
  }

  // Stands in for a global of Node's or a browser's, to say what does its job here.
  /** @type {(name: string, advice: string) => object} */
  function missing(name, advice) {
    function refuse() {
      throw new ReferenceError(`there is no ${name} here: ${advice}`);
    }
    return new Proxy(refuse, { get: refuse });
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
  JSON.parse = (json, reviver) => {
    const whole = String(json).toWellFormed();
    native.noteGiven(whole);
    return reviver ? parse(json, reviver) : parseExactly(json, native.needsReviving(whole));
  };

  const FOR_TIMES = "use localDate(time, zone) or localTime(time, zone), which give ISO 8601";
  const FOR_NUMBERS = "use round(x, places) and toFixed(places)";
  const FOR_BYTES = "text(base64) and base64(text) convert UTF-8";
  for (const method of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    refuseLocales(Date.prototype, method, 0, FOR_TIMES);
  }
  for (const { prototype } of [Number, BigInt, Array]) {
    refuseLocales(prototype, "toLocaleString", 0, FOR_NUMBERS);
  }
  refuseLocales(String.prototype, "localeCompare", 1, "compare with < and >");
  refuseLocales(String.prototype, "toLocaleLowerCase", 0, "use toLowerCase()");
  refuseLocales(String.prototype, "toLocaleUpperCase", 0, "use toUpperCase()");

  Object.assign(globalThis, {
    api: new Proxy({}, { get: toolNamed }),
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
    files,
    sum,
    product,
    round,
    localDate,
    localTime,
    sleep,
    text: ofText("text"),
    base64: ofText("base64"),
    Intl: missing("Intl", `for times, ${FOR_TIMES}; for amounts, ${FOR_NUMBERS}`),
    Buffer: missing("Buffer", FOR_BYTES),
    TextDecoder: missing("TextDecoder", FOR_BYTES),
    TextEncoder: missing("TextEncoder", FOR_BYTES),
  });

  return {
    parse: parseExactly,
    /** @type {(result: unknown) => string} */
    write: (result) => whileWriting("result", () => stringify(result, showable)),
    queued: () => queue.length,
    /** @type {(id: number) => QueuedCall | undefined} */
    nextCall(id) {
      const next = queue.shift();
      if (next) waiting.set(id, next);
      return next;
    },
    /** @type {(id: number) => void} */
    wake: (id) => take(id)?.resolve(),
    /** @type {(id: number, json: string, needsReviving: boolean) => void} */
    succeed(id, json, needsReviving) {
      const [, token, call] = /^@(\w+) (\d+)$/.exec(json) ?? [];
      take(id)?.resolve(token ? later(token, Number(call), []) : parseExactly(json, needsReviving));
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
