/* The inputs that the server has yet to apply, in the form in which they travel. */
#ifndef LPL_SDK_INPUTS_H
#define LPL_SDK_INPUTS_H

#include "lpl/client.h"
#include "proto/input_batch.h"

/* Appends under the next sequence number. A full batch forgets its oldest. */
void lpl_inputs_push(lpl_input_batch* batch, const lpl_input* input);

/* Forgets those up to and including `applied_sequence`, which may leave none. */
void lpl_inputs_confirm(lpl_input_batch* batch, uint32_t applied_sequence);

#endif
