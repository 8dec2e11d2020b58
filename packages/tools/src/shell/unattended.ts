/** Nobody is there to answer an editor, a pager or a prompt. None of these agrees to a removal on the user's behalf. */
export const UNATTENDED = {
  GIT_EDITOR: 'true',
  // With `true`, an interactive rebase would run its default plan and look like a success.
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
  GIT_PAGER: 'cat',
  PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  TERM: 'dumb',
  NO_COLOR: '1',
  // Installers take their defaults. CI=1 is not among these, since it also changes what tests and builds do.
  DEBIAN_FRONTEND: 'noninteractive',
  APT_LISTCHANGES_FRONTEND: 'none',
  PIP_NO_INPUT: '1',
  COMPOSER_NO_INTERACTION: '1',
  COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
  // Their checks for a newer version would be refused, and the model told of a host that its command never needed.
  npm_config_update_notifier: 'false',
  PIP_DISABLE_PIP_VERSION_CHECK: '1',
};
