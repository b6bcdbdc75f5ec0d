/* A rotation in 32 bits, good to about a quarter of a degree. */
#ifndef LPL_PROTO_PACKED_ROTATION_H
#define LPL_PROTO_PACKED_ROTATION_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Packs a unit quaternion (x, y, z, w in Q16.16) as its three smallest components. The identity is 0. */
uint32_t lpl_rotation_pack(const int32_t q16[4]);
/* Gives a quaternion for any bits at all. */
void lpl_rotation_unpack(uint32_t packed, int32_t q16[4]);

#ifdef __cplusplus
}
#endif

#endif
