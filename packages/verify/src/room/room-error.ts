import { OrcaError } from '@orca/base';

/** No verdict could be reached, for a reason outside the tree, such as a full disk or a registry that is down. */
export class RoomError extends OrcaError {
  override name = 'RoomError';
}
