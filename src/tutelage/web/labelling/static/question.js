// Questions and their answers. Names and labels are chosen by users, so they are only ever looked up in Maps.

/** Stands where an answer would, for a question that does not apply to the text. */
export const NOT_APPLICABLE = Symbol("not applicable");

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)$/;

export function readQuestions(byName) {
  const questions = Object.entries(byName ?? {}).map(([name, question]) => ({
    ...question,
    name,
    counts: new Map(Object.entries(question.counts ?? {})),
    retiredCounts: new Map(Object.entries(question.retired_counts ?? {})),
    descriptions: new Map(Object.entries(question.descriptions ?? {})),
  }));
  // An object puts keys that look like numbers first.
  return questions.sort((a, b) => a.order - b.order);
}

/** A string that changes when a question or a label is added, renamed or removed. */
export const namesIn = (questions) => JSON.stringify(questions.map(({ name, labels }) => [name, labels]));

/** What is stored for a text, by question name. */
export function storedAnswers(text) {
  const inapplicable = (text.not_applicable ?? []).map((name) => [name, NOT_APPLICABLE]);
  return new Map([...Object.entries(text.answers ?? {}), ...inapplicable]);
}

/** The reverse of `storedAnswers`: the two keys that carry answers in a text and in a request. */
export function answerFields(answers) {
  const pairs = [...answers];
  return {
    answers: Object.fromEntries(pairs.filter(([, value]) => value !== NOT_APPLICABLE)),
    not_applicable: pairs.filter(([, value]) => value === NOT_APPLICABLE).map(([name]) => name),
  };
}

/** Whether the answers so far say that a question does not apply. */
export function isRuledOut({ only_if: condition }, answers) {
  if (!condition || !answers.has(condition.question)) return false;
  return ![answers.get(condition.question)].flat().some((label) => condition.labels.includes(label));
}

export function suggestionFor(text, question) {
  return new Map(Object.entries(text.suggestions ?? {})).get(question.name);
}

export function sameAnswer(a, b) {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((label) => b.includes(label));
  return a === b;
}

export function sameStored(a, b) {
  const [first, second] = [a, b].map(storedAnswers);
  const same = ([name, value]) => sameAnswer(value, second.get(name));
  return a.skipped === b.skipped && first.size === second.size && [...first].every(same);
}

/** Whether a text has been dealt with: it was skipped, or every question has an answer. */
export const isClosed = (text, questions) => text.skipped || storedAnswers(text).size >= questions.length;

/** The rating that typed characters stand for, if they are a number in its range. */
export function readRating({ low, high }, characters = "") {
  const plain = characters.normalize("NFKC").trim().replace(",", ".").replace("−", "-");
  return NUMBER.test(plain) && Number(plain) >= low && Number(plain) <= high ? Number(plain) : undefined;
}

/** The whole values of a rating that a digit key each can give; none if the range does not fit the keys. */
export function digitScale({ low, high }) {
  const fits =
    Number.isInteger(low) && Number.isInteger(high) && ((low >= 0 && high <= 9) || (low >= 1 && high === 10));
  return fits ? Array.from({ length: high - low + 1 }, (_, step) => low + step) : [];
}
