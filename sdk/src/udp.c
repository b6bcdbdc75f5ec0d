/* The only file of the SDK that touches a socket. */
#ifndef _WIN32
#define _POSIX_C_SOURCE 200809L
#endif

#include "lpl/link.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>

typedef SOCKET socket_handle;
typedef int io_length;
#define NO_SOCKET INVALID_SOCKET

static bool acquire_sockets(void) {
    WSADATA data;
    return WSAStartup(MAKEWORD(2, 2), &data) == 0;
}

static void release_sockets(void) {
    WSACleanup();
}

static void close_socket(socket_handle handle) {
    closesocket(handle);
}

static bool configure_socket(socket_handle handle) {
    u_long on = 1;
    return ioctlsocket(handle, (long)FIONBIO, &on) == 0;
}

static bool would_block(void) {
    return WSAGetLastError() == WSAEWOULDBLOCK;
}
#else
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

typedef int socket_handle;
typedef size_t io_length;
#define NO_SOCKET (-1)

static bool acquire_sockets(void) {
    return true;
}

static void release_sockets(void) {}

static void close_socket(socket_handle handle) {
    close(handle);
}

static bool configure_socket(socket_handle handle) {
    return fcntl(handle, F_SETFL, O_NONBLOCK) == 0 && fcntl(handle, F_SETFD, FD_CLOEXEC) == 0;
}

static bool would_block(void) {
    return errno == EAGAIN || errno == EWOULDBLOCK;
}
#endif

struct lpl_udp {
    socket_handle handle;
    lpl_endpoint peer;
};

lpl_udp* lpl_udp_create(void) {
    lpl_udp* udp = calloc(1, sizeof *udp);
    if (udp == NULL || !acquire_sockets()) {
        free(udp);
        return NULL;
    }
    udp->handle = NO_SOCKET;
    return udp;
}

static void hang_up(lpl_udp* udp) {
    if (udp->handle != NO_SOCKET) {
        close_socket(udp->handle);
        udp->handle = NO_SOCKET;
    }
}

void lpl_udp_destroy(lpl_udp* udp) {
    if (udp != NULL) {
        hang_up(udp);
        release_sockets();
        free(udp);
    }
}

/* A connected socket lets the host discard what strangers send, and look the route up once. */
static bool dial(lpl_udp* udp, const lpl_endpoint* to) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } address;
    memset(&address, 0, sizeof address);
    const bool ipv6 = to->family == LPL_ENDPOINT_IPV6;
    if (ipv6) {
        address.v6.sin6_family = AF_INET6;
        address.v6.sin6_port = htons(to->port);
        memcpy(&address.v6.sin6_addr, to->ip, 16);
    } else {
        address.v4.sin_family = AF_INET;
        address.v4.sin_port = htons(to->port);
        memcpy(&address.v4.sin_addr, to->ip, 4);
    }
    hang_up(udp);
    udp->peer = *to;
    udp->handle = socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM, IPPROTO_UDP);
    if (udp->handle == NO_SOCKET || !configure_socket(udp->handle) ||
        connect(udp->handle, &address.any, (socklen_t)(ipv6 ? sizeof address.v6 : sizeof address.v4)) != 0) {
        hang_up(udp);
        return false;
    }
    return true;
}

bool lpl_udp_send(void* udp, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
    lpl_udp* self = udp;
    if ((self->handle == NO_SOCKET || memcmp(&self->peer, to, sizeof *to) != 0) && !dial(self, to)) {
        return false;
    }
    /* An error here is a full buffer or an ICMP message, which anyone can forge: both count as loss. */
    (void)send(self->handle, (const char*)bytes, (io_length)byte_count, 0);
    return true;
}

size_t lpl_udp_receive(void* udp, uint8_t* buffer, size_t capacity) {
    const lpl_udp* self = udp;
    /* An ICMP error or an empty datagram may stand in front of a real one. */
    for (int attempt = 0; attempt < 8 && self->handle != NO_SOCKET; ++attempt) {
        const ptrdiff_t length = recv(self->handle, (char*)buffer, (io_length)capacity, 0);
        if (length > 0) {
            return (size_t)length;
        }
        if (length < 0 && would_block()) {
            break;
        }
    }
    return 0;
}
