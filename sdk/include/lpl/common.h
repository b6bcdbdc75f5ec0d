/** @file
 * What every part of the lplserverd SDK shares: results and the export macro.
 *
 * A struct that starts with `size` may gain members at its end. Get one from its `_default` function, and a
 * program keeps working with a newer library, and with newer headers. One that has no such function starts
 * as zeros, with `size` set to its `sizeof`. A struct with no `size` never changes.
 *
 * An enum whose last value ends in `_LIMIT` may gain values, and a set of flags may gain bits: allow for
 * those that you do not know. No function keeps a pointer that it is given, apart from callbacks and their
 * `user`.
 */
#ifndef LPL_COMMON_H
#define LPL_COMMON_H

#include <stdint.h>

/** A release as one number, which is larger for a later one. */
#define LPL_MAKE_VERSION(major, minor, patch) ((major) * 1000000 + (minor) * 1000 + (patch))
/** The release of these headers. It can be used in `#if`. */
#define LPL_HEADER_VERSION LPL_MAKE_VERSION(0, 1, 0)

/** Marks what a shared library exports. */
#if defined(_WIN32) && defined(LPL_BUILDING_SHARED)
#define LPL_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define LPL_API __attribute__((visibility("default")))
#else
#define LPL_API
#endif

/** A null pointer, for the inline functions of these headers. */
#ifdef __cplusplus
#define LPL_NULL nullptr
extern "C" {
#else
#define LPL_NULL 0
#endif

/** Whether a call worked. Every value but #LPL_OK is a failure. */
typedef enum lpl_result {
    LPL_OK = 0,              /**< It worked. */
    LPL_ERROR_ARGUMENT = 1,  /**< A null pointer, a wrong `size` or a value out of range. */
    LPL_ERROR_STATE = 2,     /**< The client is not in a state that allows the call. */
    LPL_ERROR_TOKEN = 3,     /**< The bytes are not a netcode 1.02 connect token. */
    LPL_ERROR_ADDRESS = 4,   /**< The text is not an IP address and port. */
    LPL_ERROR_KEY = 5,       /**< The text is not 64 hexadecimal digits. */
    LPL_ERROR_SYSTEM = 6,    /**< The host refused memory or random numbers. */
    LPL_ERROR_TOO_LARGE = 7, /**< The message is over its limit. */
    LPL_ERROR_FULL = 8,      /**< A queue or a list has no room now. */
    LPL_ERROR_NOT_FOUND = 9, /**< No such entity is in view, or there is no such field. */
    LPL_ERROR_ACCESS = 10,   /**< For plugins: an undeclared use of a field, or one that is not allowed. */
    LPL_ERROR_LEVEL = 11, /**< The bytes are not a whole cooked level, in a format that this library reads. */
    LPL_RESULT_LIMIT = 0x7fffffff /**< Makes room in the type for the results of a newer library. */
} lpl_result;

/** The release of the library, as #LPL_MAKE_VERSION gives it. One that is older than #LPL_HEADER_VERSION
 * ignores the members that it does not know. */
LPL_API uint32_t lpl_version(void);

/** One line in English. Never null, and valid for good. */
LPL_API const char* lpl_result_text(lpl_result result);

#ifdef __cplusplus
}
#endif

#endif
