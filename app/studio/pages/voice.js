// Prompts for a person who is not looking at the screen.

const LONGEST_SPEECH_MS = 6000;
/** @type {AudioContext | undefined} */
let audio;
speechSynthesis.getVoices(); // they load only once asked for

/** @param {number} ms */
const sleep = (ms) => new Promise((done) => setTimeout(done, ms));

/**
 * A tone, and then the words. Only a voice on this machine is used; without one, the tone means "next".
 * @param {string} words
 */
export async function say(words) {
  audio ??= new AudioContext();
  const [tone, volume] = [new OscillatorNode(audio, { frequency: 880 }), new GainNode(audio, { gain: 0.2 })];
  tone.connect(volume).connect(audio.destination);
  volume.gain.setTargetAtTime(0, audio.currentTime + 0.1, 0.03);
  tone.start();
  tone.stop(audio.currentTime + 0.3);
  await sleep(250);
  const english = speechSynthesis.getVoices().filter((each) => each.localService && each.lang.startsWith("en"));
  const voice = english.find((each) => each.default) ?? english[0];
  if (!voice) return;
  const speech = Object.assign(new SpeechSynthesisUtterance(words), { voice });
  speechSynthesis.speak(speech);
  await Promise.race([new Promise((done) => (speech.onend = speech.onerror = done)), sleep(LONGEST_SPEECH_MS)]);
}
