// What the routes take and give. /openapi.json describes each in full.

interface Evidence {
  labels?: string[];
  not_labels?: string[];
  candidates?: string[];
  retract?: string[];
}
interface Answer extends Evidence {
  id: string;
  source: string;
  event_id?: string;
  ts?: number;
}
interface Overview {
  store: string;
  name: string;
  task: "single" | "multi";
  documents: number;
  labelled: number;
  labels: number;
  has_closed_labels: boolean;
  files: string[];
  time: number;
}
/** A label as it is offered: a suggestion, a node of the taxonomy, or a new name. */
interface Choice {
  label: string;
  path: string[];
  description?: string;
  branches?: string[];
  score?: number | null;
  words?: string[];
  children?: number;
  documents?: number;
  isNew?: boolean;
}
interface Card {
  id: string;
  text: string;
  is_cut: boolean;
  features: Record<string, unknown>;
  known: Evidence;
  content: object | null;
  suggestions: Choice[];
  assigned: string[];
}
interface Batch {
  label: Choice | null;
  documents: Card[];
}
interface Nodes {
  nodes: Choice[];
  total: number;
}
interface Change {
  action: "add" | "rename" | "move" | "merge" | "split" | "retire";
  labels?: string[];
  names?: string[];
  under?: string | null;
}
interface Estimate {
  low: number;
  value: number;
  high: number;
}
interface Point {
  labelled: number;
  accuracy: Estimate;
}
interface Assessment {
  judged: number;
  accuracy: Estimate | null;
  automation: {
    target: number;
    share: Estimate | null;
    precision: Estimate | null;
    needed: number;
    is_within_reach: boolean;
  };
  curve: Point[];
  weak_labels: { label: string; documents: number; missed: number; taken_for: Record<string, number> }[];
  is_updating: boolean;
}
interface Progress {
  state: "idle" | "running" | "done" | "failed";
  error: string | null;
}
interface Suspect {
  document: Card;
  labels: string[];
  suggested: string[];
  score: number;
  why: string;
}
interface Group {
  group: number;
  words: string[];
  documents: number;
}
interface Source {
  source: string;
  counts: number;
  held: number;
  undone: number;
  reliability: number | null;
}
interface HeldAnswer {
  arrival: number;
  source: string;
  says: Evidence;
  document: Card;
}

/** What each route gives. */
interface Routes {
  overview: Overview;
  events: { accepted: number };
  predict: { labels: { label: string; score: number; words?: string[] }[]; assigned: string[] };
  questions: { documents: Card[] };
  batch: Batch;
  quality: Assessment;
  taxonomy: Nodes & { effects: string[] };
  "taxonomy/undo": { change: string | null };
  sources: { sources: Source[]; held: HeldAnswer[] };
  answers: { answers: number };
  suspects: Progress & { suspects: Suspect[] };
  groups: Progress & { groups: Group[] };
  tagged: Progress;
}

type Child = Node | string | false | null | undefined | Child[];
/** It fills `root`. The signal ends when the person leaves it. */
type View = (root: HTMLElement, query: URLSearchParams, left: AbortSignal) => void;
