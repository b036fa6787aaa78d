// The data that html*.c writes. Report is the part of the JSON report that the page uses.

interface Amount { bytes: number; blocks: number }
interface Point {
  seconds: number;
  bytes: number;
  mapped_bytes: number;
  sites: {id: string; name: string; bytes: number}[];
}
interface SizeClass {
  slot_bytes: number;
  resident_bytes: number;
  pinned_bytes: number;
  generations: Amount[];
}
interface Suppression extends Amount { name: string; file: string; line: number; matches: number }

interface HeapReport {
  process: {
    pid: number; parent_pid: number; forked: boolean; mode: string; cause: string;
    run_seconds: number; examined_seconds: number | null; sample_bytes: number;
  };
  notes: string[];
  misuse: {call: string; description: string} | null;
  // The rest are missing if the heap could not be examined, and null if they were not recorded.
  in_use?: Amount;
  leaks?: Record<string, Amount> | null;
  peak?: Amount & {seconds: number; error_bytes: number | null} | null;
  allocated?: Amount | null;
  temporary?: Amount | null;
  mapped?: Amount | null;
  reclaimed?: Amount | null;
  timeline?: Point[] | null;
  ledger?: Record<string, number> | null;
  check_collect?: {verdict: string; checks: number; hidden: Amount} | null;
  compaction?: {pinned_bytes: Record<string, number>} | null;
  size_classes?: SizeClass[] | null;
  large_heap?: {
    resident_bytes: number; generations: Amount[]; holes: Amount; resident_hole_bytes: number;
    largest_free_bytes: number;
  } | null;
  suppressions?: Suppression[];
}

interface Part { key: string; label: string; meaning: string }
interface Summary {
  command: string[];
  ending: string;
  topic: 'leaks' | 'reclaimed' | 'peak' | 'mapped' | 'memory';
  fragmented: boolean;
  parts: Part[];
  not_heap: string;
  compaction: {summary: string; pins: Record<string, string>};
  suppressed_indirectly: Amount;
  depth: number;
  misuse: {call: number; freed: number; allocated: number; allocator: string; advice: string | null};
}

interface RootPath {
  root: string;
  steps: (Amount & {site: string; name: string; pointer_offset: number; omitted_blocks: number})[];
}
interface Tile { what: string; offset: number; bytes: Record<string, number | undefined> }
interface Grown { call: number; headline: number; allocator: string; old: Amount; new: Amount }

// A frame is a function and a line; one that is inlined is followed by the one that it is in.
// A call is a node of the tree of stacks, with a caller of a lower index; 0 is none.
// A stack is a call with figures. A site is the stacks that agree in their inner calls.
// Each figure is a further column by stack, such as "peak-bytes", unless it is always 0.
interface PageData {
  report: HeapReport;
  summary: Summary;
  map: Tile[];
  frames: [name: string, wholeName: string | null, location: string | null, directory: string,
           isInlined: boolean, isStandard: boolean][];
  'call-callers': number[];
  'call-frames': number[];
  'stack-calls': number[];
  'stack-sites': number[];
  sites: [id: string, headline: number, allocator: string, path?: RootPath][];
  baseline: {verdict: string; is_worse: boolean; old: Amount; new: Amount} | null;
  grown: Grown[];
}

type Child = Node | string;

interface Column<Row> {
  heading: string;
  value(row: Row): number | string;
  show(row: Row): Child | Child[];
  /** "text" takes the room that is left, and "spare" is dropped from a narrow page. */
  style?: 'text' | 'spare';
}

// As much of dygraphs as the page uses.
declare class Dygraph {
  constructor(container: HTMLElement, rows: number[][], options: object);
  updateOptions(options: object): void;
  toDomXCoord(x: number): number;
}
