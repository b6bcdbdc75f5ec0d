/* The only file of the SDK that touches a socket.
 *
 * The socket is never connected. Connecting fixes its source address, and when the host moves to another
 * network it may go on sending from the old one without any error. Unconnected, the host picks the source for
 * each datagram, and the price is that strangers' datagrams have to be discarded here. */
#ifndef _WIN32
#define _POSIX_C_SOURCE 200809L
#endif

#include "lpl/link.h"

#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <winsock2.h>

#include <mswsock.h>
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
    /* Windows turns an ICMP "port unreachable" into an error from the next receive, even on an unconnected
     * socket. Where it will not stop doing so, lost_one_datagram() covers for it. */
    BOOL report = FALSE;
    DWORD returned_bytes = 0;
    (void)WSAIoctl(handle, SIO_UDP_CONNRESET, &report, sizeof report, NULL, 0, &returned_bytes, NULL, NULL);
    (void)SetHandleInformation((HANDLE)handle, HANDLE_FLAG_INHERIT, 0);
    u_long on = 1;
    return ioctlsocket(handle, (long)FIONBIO, &on) == 0;
}

static bool would_block(void) {
    return WSAGetLastError() == WSAEWOULDBLOCK;
}

static bool lost_one_datagram(void) {
    const int error = WSAGetLastError();
    return error == WSAENOBUFS || error == WSAEMSGSIZE || error == WSAECONNRESET || error == WSAENETRESET;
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

/* EPERM is how Linux says that its firewall dropped the datagram. */
static bool lost_one_datagram(void) {
    return errno == ENOBUFS || errno == ENOMEM || errno == EMSGSIZE || errno == EINTR || errno == EPERM;
}
#endif

/* About what a default socket buffer holds: a flood cannot keep one call from returning. */
enum { MAX_DISCARDS_PER_RECEIVE = 256 };

typedef union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} socket_address;

struct lpl_udp {
    socket_handle handle;
    socket_address peer;
};

static socket_address address_of(const lpl_endpoint* endpoint) {
    socket_address address;
    memset(&address, 0, sizeof address);
    if (endpoint->family == LPL_ENDPOINT_IPV6) {
        address.v6.sin6_family = AF_INET6;
        address.v6.sin6_port = htons(endpoint->port);
        memcpy(&address.v6.sin6_addr, endpoint->ip, 16);
    } else {
        address.v4.sin_family = AF_INET;
        address.v4.sin_port = htons(endpoint->port);
        memcpy(&address.v4.sin_addr, endpoint->ip, 4);
    }
    /* A wildcard means this host, whose answers come from the loopback address. */
    static const uint8_t wildcard[sizeof endpoint->ip] = {0};
    if (memcmp(endpoint->ip, wildcard, sizeof wildcard) == 0) {
        if (endpoint->family == LPL_ENDPOINT_IPV6) {
            address.v6.sin6_addr.s6_addr[15] = 1;
        } else {
            address.v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        }
    }
    return address;
}

static bool same_address(const socket_address* a, const socket_address* b) {
    if (a->any.sa_family != b->any.sa_family) {
        return false;
    }
    if (a->any.sa_family == AF_INET6) {
        return a->v6.sin6_port == b->v6.sin6_port &&
               memcmp(a->v6.sin6_addr.s6_addr, b->v6.sin6_addr.s6_addr, 16) == 0;
    }
    return a->v4.sin_port == b->v4.sin_port && a->v4.sin_addr.s_addr == b->v4.sin_addr.s_addr;
}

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

static bool open_for(lpl_udp* udp, const socket_address* peer) {
    /* The next node of a mesh knows the client by this socket's port. */
    const bool same_family = udp->handle != NO_SOCKET && udp->peer.any.sa_family == peer->any.sa_family;
    udp->peer = *peer;
    if (same_family) {
        return true;
    }
    hang_up(udp);
    udp->handle = socket(peer->any.sa_family, SOCK_DGRAM, IPPROTO_UDP);
    if (udp->handle == NO_SOCKET || !configure_socket(udp->handle)) {
        hang_up(udp);
        return false;
    }
    return true;
}

bool lpl_udp_send(void* udp, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
    lpl_udp* self = udp;
    const socket_address peer = address_of(to);
    if ((self->handle == NO_SOCKET || !same_address(&self->peer, &peer)) && !open_for(self, &peer)) {
        return false;
    }
    const socklen_t peer_bytes = peer.any.sa_family == AF_INET6 ? sizeof peer.v6 : sizeof peer.v4;
    /* The socket stays open without a route, so that a short outage does not change its port. */
    return sendto(self->handle, (const char*)bytes, (io_length)byte_count, 0, &peer.any, peer_bytes) >= 0 ||
           would_block() || lost_one_datagram();
}

size_t lpl_udp_receive(void* udp, uint8_t* buffer, size_t capacity) {
    const lpl_udp* self = udp;
    for (int discards = 0; discards < MAX_DISCARDS_PER_RECEIVE && self->handle != NO_SOCKET; ++discards) {
        socket_address from;
        socklen_t from_bytes = sizeof from;
        const ptrdiff_t length =
            recvfrom(self->handle, (char*)buffer, (io_length)capacity, 0, &from.any, &from_bytes);
        if (length > 0 && same_address(&from, &self->peer)) {
            return (size_t)length;
        }
        if (length < 0 && !lost_one_datagram()) {
            break;
        }
    }
    return 0;
}
