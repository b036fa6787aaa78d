/* The heap and its tables lie between these, so the tenure program can tell them in smaps. */
#pragma once

#define OWN_ADDRESSES_START (0x16UL << 40)
#define OWN_ADDRESSES_END (0x20UL << 40)
