/** The words with which a failure describes damaged state. */
export interface StateLabel {
  what: string;
  wayOut: string;
}

/** `place` says where the target keeps the state. `removal` tells the user how to delete it, as in "delete it". */
export function labelState(pipeline: string, place: string, removal: string): StateLabel {
  return {
    what: `The state of the pipeline ${pipeline} in ${place}`,
    wayOut: `Restore it from a backup, or run rowferry replicate drop --name ${pipeline} --force, and start the pipeline again. If that fails too, first ${removal}.`,
  };
}
