export { checkoutReview } from './checkout-review.ts';
export { REVIEW_SCHEMA, type Review } from './review.ts';
export { requireAgents } from './roster.ts';
export { readOutputSchema } from './schema-file.ts';
export { BUILTIN_NAMES, builtinName } from '../config/tool-names.ts';
