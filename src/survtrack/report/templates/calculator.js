"use strict";
// The counterpart of survtrack.models.equation, on the same expression trees.
const model = JSON.parse(document.getElementById("model").textContent);

const OPERATIONS = {
  "+": (a, b) => a + b, "-": (a, b) => a - b, "*": (a, b) => a * b, "/": (a, b) => a / b, "^": Math.pow,
  "<": (a, b) => a < b, "<=": (a, b) => a <= b, ">": (a, b) => a > b, ">=": (a, b) => a >= b,
  "==": (a, b) => a === b, "!=": (a, b) => a !== b,
  log: Math.log, log2: Math.log2, log10: Math.log10, log1p: Math.log1p, exp: Math.exp, sqrt: Math.sqrt,
  abs: Math.abs, min: Math.min, max: Math.max,
};

// Each family's cumulative hazard at z = (time - location) / scale, with shape k.
const FAMILIES = {
  exponential: (z) => z,
  weibull: (z, k) => z ** k,
  log_logistic: (z, k) => Math.log1p(z ** k),
  log_normal: (z, k) => (z > 0 ? -logNormalTail(Math.log(z) / k) : 0),
  pareto: (z, k) => (Math.abs(k * z) < 1e-8 ? z * (1 - (k * z) / 2) : Math.log1p(Math.max(k * z, -1)) / k),
};

const sum = (values) => values.reduce((total, value) => total + value, 0);

// log P(Z > x): by Taylor's series near 0, and by Laplace's continued fraction in the tails.
function logNormalTail(x) {
  if (x < -3) return Math.log1p(-Math.exp(logNormalTail(-x)));
  const logDensity = -(x * x + Math.log(2 * Math.PI)) / 2;
  if (x > 3) {
    let fraction = x;
    for (let n = 200; n > 0; n--) fraction = x + n / fraction;
    return logDensity - Math.log(fraction);
  }
  let series = 0;
  for (let n = 1, term = x; n < 200; n += 2, term *= (x * x) / n) series += term;
  return Math.log(0.5 - Math.exp(logDensity) * series);
}

// `subject` maps each column to its number, or to the share of each of its levels.
function evaluate(expression, subject) {
  if (typeof expression === "number") return expression;
  const [operation, ...rest] = expression;
  if (operation === "column") return subject.get(rest[0]);
  if (operation === "level") return subject.get(rest[0]).get(rest[1]) ?? 0;
  return Number(OPERATIONS[operation](...rest.map((argument) => evaluate(argument, subject))));
}

function cumulativeHazards(predictor, terms, strata) {
  const linear = predictor.intercept + sum(terms.map((value, j) => value * predictor.coefficients[j]));
  const ratio = Math.exp(Math.min(Math.max(linear, -300), 300));
  if (predictor.family) {
    const hazard = FAMILIES[predictor.family];
    return model.at.map((time) => hazard(Math.max(time - predictor.location, 0) / ratio, predictor.shape));
  }
  const shares = predictor.baselines.length > 1 ? strata : [1];
  return model.at.map((_, t) => ratio * sum(shares.map((share, s) => share * predictor.baselines[s][t])));
}

// The first cause's risk at place t, from every cause's cumulative hazard. The steps come first in `model.at`.
function joinedRisk(hazards, t) {
  let free = 1;
  let risk = 0;
  for (let step = 0; ; step++) {
    const increase = (own, end) => Math.max(own[end] - (step ? own[step - 1] : 0), 0) || 0;
    const total = sum(hazards.map((own) => increase(own, step < model.steps ? step : t)));
    const lost = -free * Math.expm1(-total);
    const rate = total > 0 ? lost / total : 0;
    if (step === model.steps || model.at[step] > model.at[t]) return Math.min(risk + rate * increase(hazards[0], t), 1);
    risk += rate * increase(hazards[0], step);
    free -= lost;
  }
}

// Reads the form as `survtrack predict` reads a row: a gap is imputed, and a far value gets no number.
function readSubject() {
  const subject = new Map();
  const problems = [];
  const missing = [];
  const notes = [];
  model.inputs.forEach((input, j) => {
    const field = document.getElementById(`input-${j}`);
    const isMissing = field.value === "";
    if (field.validity.badInput) problems.push(`${input.name} is not a number.`);
    if (isMissing) missing.push(input);
    if (input.shares) {
      subject.set(input.name, new Map(isMissing ? input.shares : [[field.value, 1]]));
      return;
    }
    const value = isMissing ? input.median : Number(field.value);
    const isOutside = (low, high) => value < (low ?? -Infinity) || value > (high ?? Infinity);
    if (isOutside(input.low, input.high)) problems.push(`${input.name} is ${value}, far outside training.`);
    if (isOutside(input.least, input.most)) notes.push(`${input.name} is outside the range of training.`);
    subject.set(input.name, value);
  });
  const weight = (inputs) => sum(inputs.map((input) => input.weight));
  const lacking = weight(missing) / (weight(model.inputs) || 1);
  if (missing.length === model.inputs.length || lacking > (model.mostMissing ?? Infinity)) {
    problems.push("Fill in the subject's values.");
  }
  if (missing.length) notes.push(`Not given, and imputed from training: ${missing.map((own) => own.name).join(", ")}.`);
  return { subject, problems, notes };
}

function showRisks(risks) {
  document.querySelectorAll("output").forEach((output, t) => {
    output.value = `${(100 * risks[t]).toFixed(1)}%`;
    output.dataset.risk = risks[t];
  });
  const curve = risks.slice(model.reported);
  const top = Math.max(Math.ceil(10 * curve.at(-1)) / 10, 0.1);
  const points = curve.map((risk, t) => `${44 + (340 * t) / (curve.length - 1)},${160 - (146 * risk) / top}`);
  document.getElementById("curve").setAttribute("points", points.join(" "));
  document.getElementById("top").textContent = `${Math.round(100 * top)}%`;
}

function update() {
  const { subject, problems, notes } = readSubject();
  const terms = model.terms.map((term) => evaluate(term, subject));
  if (!problems.length && !terms.every(Number.isFinite)) problems.push("A term of the equation has no value here.");
  document.getElementById("problem").textContent = problems.join(" ");
  document.getElementById("notes").textContent = notes.join(" ");
  document.getElementById("answer").hidden = problems.length > 0;
  if (problems.length) return;
  const strata = model.strata.map((level) => evaluate(level, subject));
  const hazards = model.predictors.map((predictor) => cumulativeHazards(predictor, terms, strata));
  const risks = model.at.map((_, t) => (model.steps ? joinedRisk(hazards, t) : -Math.expm1(-hazards[0][t])));
  showRisks(risks.slice(model.steps));
}

const form = document.querySelector("form");
form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
update();
