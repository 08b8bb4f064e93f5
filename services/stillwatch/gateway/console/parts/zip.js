// A ZIP archive with nothing compressed (PKWARE's APPNOTE, section 4.3).

const MOST_FILES = 0xffff;
const FIRST_DAY = 0x21; // 1980-01-01, the earliest date that the format has.
const UTF8_NAMES = 0x800;

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let value = byte;
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

/** `files` are pairs of a path and its bytes. Gives the archive in pieces. */
export function zip(files) {
  if (files.length > MOST_FILES)
    throw new RangeError("there are too many files for one archive; export with the command line");
  const [contents, directory] = [[], []];
  let offset = 0;
  for (const [path, bytes] of files) {
    const name = new TextEncoder().encode(path);
    const about = [
      u16(20, UTF8_NAMES, 0, 0, FIRST_DAY),
      u32(crc32(bytes), bytes.length, bytes.length),
      u16(name.length, 0),
    ];
    const entry = [u32(0x04034b50), ...about, name, bytes];
    contents.push(...entry);
    directory.push(u32(0x02014b50), u16(20), ...about, u16(0, 0, 0), u32(0, offset), name);
    offset += size(entry);
  }
  return [
    ...contents,
    ...directory,
    u32(0x06054b50),
    u16(0, 0, files.length, files.length),
    u32(size(directory), offset),
    u16(0),
  ];
}

const size = (pieces) => pieces.reduce((sum, piece) => sum + piece.length, 0);
const u16 = (...numbers) => Uint8Array.from(numbers.flatMap((each) => [each, each >>> 8]));
const u32 = (...numbers) => u16(...numbers.flatMap((each) => [each, each >>> 16]));
const crc32 = (bytes) =>
  ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 0xff] ^ (crc >>> 8), -1);
