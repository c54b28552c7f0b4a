/* The layout of the image's static binary. The Dockerfile passes this script to the linker. */
SECTIONS {
    /* A panic aborts, so nothing reads the unwind tables. */
    /DISCARD/ : { *(.eh_frame) }

    /*
     * Linux maps code in blocks of 64 KiB, so one function that runs makes its neighbours resident. Each line below keeps
     * the code of one optional feature together, which saves a sidecar a quarter of its resident memory.
     *
     * A section's name holds the path of its function, with each component after its length. A function goes to the first
     * pattern that matches. tests/cluster/scenarios/image.py fails if the patterns stop matching.
     */
    .text.shared : {
        /* These name the features' types, but the daemon calls them too. */
        *(.text.*9drop_glue* .text.*7raw_vec* .text.*12clap_builder*)
    }
    .text.optional : {
        /* Reports and pages. */
        *(.text.*11gc_exporter8analysis* .text.*11gc_exporter6render* .text.*11gc_exporter6report*)
        *(.text.*11gc_exporter6import* .text.*11gc_exporter5spark* .text.*11gc_exporter5check*)
        *(.text.*_7console[0-9]* .text.*_13clap_complete[0-9]* .text.*_11clap_mangen[0-9]*)
        /* Compressed files and bundles. */
        *(.text.*_6ruzstd[0-9]* .text.*_10lzma_rust2[0-9]* .text.*_3tar[0-9]* .text.*_6rawzip[0-9]*)
        /* OTLP and TLS. */
        *(.text.*11gc_exporter4otlp* .text.*_19opentelemetry_proto[0-9]* .text.*_5hyper6client*)
        *(.text.*_6rustls[0-9]* .text.*_6webpki[0-9]* .text.*_9x509_cert[0-9]* .text.*_3der[0-9]* .text.*_9aws_lc_rs[0-9]*)
        /* Backtraces. */
        *(.text.*_5gimli[0-9]* .text.*_9addr2line[0-9]* .text.*_14rustc_demangle[0-9]*)
        /* Wildcards. */
        *(.text.*_14regex_automata[0-9]* .text.*_12regex_syntax[0-9]*)
        /* JFR and profilers. */
        *(.text.*11gc_exporter7callers*)
        /* Restoring the state. */
        *(.text.*5state2v1* .text.*5state7decoder*)
        /* Configuration files. */
        *(.text.*_12serde_saphyr[0-9]* .text.*_13granit_parser[0-9]*)
    }
} INSERT AFTER .text;
