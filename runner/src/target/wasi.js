const [file, ...args] = process.argv.slice(1), here = process.cwd(), tmp = process.env.TMPDIR || '/tmp';
const wasi = new (require('wasi').WASI)({
  version: 'preview1', returnOnExit: true, args: [file, ...args], env: {...process.env, PWD: here},
  preopens: {'.': here, [here]: here, [tmp]: tmp},
});
const code = new WebAssembly.Module(fs.readFileSync(file));
const instance = new WebAssembly.Instance(code, {wasi_snapshot_preview1: wasi.wasiImport});
try {
  process.exitCode = wasi.start(instance);
} catch (trap) {
  fs.writeSync(2, `wasm trap: ${trap.message}\n`);
  process.kill(process.pid, 'SIGABRT');
}
