// What the server sends. views.py and calibration/presenter.py make these.

type Point = [number, number];
type Part = "setup" | "cameras" | "previews" | "eyes" | "graph";
type Choice = "keep" | "redo" | "discard";
type Send = (order: { do: string; [field: string]: unknown }) => void;

interface Surface { size_mm: Point; size_px: Point; name?: string; beside_camera?: boolean }
interface Gaze { surface: Surface; point: Point; eye_points: [Point | null, Point | null]; error_mm: number; head_mm: [number, number, number] }

interface SavedProfile { name: string; saved_unix: number | null; earlier: number }
interface Setup {
  graphs: Record<string, string>;
  graph: string;
  sources: string[];
  picks: Record<string, string>;
  offers: [key: string, label: string][];
  faces: Record<string, Point>;
  listening: boolean;
  patterns: string[];
  profiles: SavedProfile[];
  named_profile: boolean;
  command: string;
  recordings: { name: string; person: string | null; command: string }[];
  recordings_folder: string;
  fixed_name: string | null;
  diagonals_mm: Record<string, number>;
  diagonal_mm: number | null;
  task: "setup" | "calibrate" | "drift" | "watch";
  phone: { link: string; code: string; fingerprint: string } | null;
}

interface Camera { trouble: string; hints: string[]; size_px: Point | null; face?: [number, number, number, number] }
interface Eye { picture: string; size_px: Point; open: boolean; shapes: Record<string, Point[][]> }
interface GraphNode { name: string; inputs: string[]; depth: number; p50_ms: number | null; dropped: number; skipped: number }
interface Graph { nodes: GraphNode[]; fps: number; latency_ms: number }

interface Residual { target: Point; gaze: Point | null; error_mm: number | null; error_deg: number | null }
interface Result {
  mean_mm: number;
  mean_deg: number;
  grade: "good" | "ordinary" | "poor";
  advice: string[];
  size_mm: Point;
  checked: Residual[];
  fitted: Residual[];
  worst: Point[];
  default: Choice;
}
interface StimulusPrompt {
  caption: string;
  speech: string;
  point: Point | null;
  path: Point[] | null;
  path_s: number;
  result: Result | null;
  done: number;
  progress: number;
}

interface View {
  gaze: Gaze | null;
  status: string;
  trouble: string;
  failure: string;
  wrong_screen: string;
  profile: string | null;
  recording_s: number | null;
  notice: { number: number; text: string; bad: boolean; undo: string | null } | null;
  revision: number;
  clicks: string;
  busy: boolean;
  prompt: StimulusPrompt | null;
  prompt_number: number;
  setup?: Setup;
  cameras?: Record<string, Camera>;
  previews?: Record<string, string>;
  eyes?: Record<string, Eye[]>;
  graph?: Graph | null;
}

// Browsers have these, though no standard does.
interface Screen { availLeft?: number; availTop?: number; left?: number; top?: number }
