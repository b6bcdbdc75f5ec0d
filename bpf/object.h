/* steer.bpf.c, compiled: an ELF object for libbpf. */
#ifndef LPL_BPF_OBJECT_H
#define LPL_BPF_OBJECT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const unsigned char lpl_steer_object[];
extern const size_t lpl_steer_object_bytes;

#ifdef __cplusplus
}
#endif

#endif
