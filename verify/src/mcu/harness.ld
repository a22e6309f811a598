/* The harness has the first 4 kB of flash. `flash` and `ram` are defined for each board. */
SECTIONS {
    .harness flash : { KEEP(*(.vectors)) *(.harness.*) }
    .text flash + 4K : {
        model_start = .;
        *(.text .text.* .rodata .rodata.* .srodata .srodata.*)
        model_end = .;
    }
    .data ram : { *(.data .data.* .sdata .sdata.*) }
    .bss (NOLOAD) : { *(.bss .bss.* .sbss .sbss.*) }
    stack_top = ram + 4M;
    stack_floor = stack_top - 1088K;
    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .eh_frame) }
}
ASSERT(model_end <= flash + 4M && ADDR(.bss) + SIZEOF(.bss) <= stack_floor, "the model does not fit the board")
