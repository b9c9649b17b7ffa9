<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="The lift is that of stand-in tools. BaseNative eval results" tests="4" failures="1" errors="0" skipped="0" time="0.066">
  <testsuite name="openaiCompatible:m without tools" tests="2" failures="1" errors="0" skipped="0" time="0.024">
    <properties>
      <property name="Notice 1" value="The lift is that of stand-in tools. They word their answers differently from BaseNative&#x27;s own. For the official packages, pass --engine npm:VERSION or --engine PATH."/>
      <property name="Engine" value="bundled 2.1.0-bundled"/>
      <property name="Engine digest" value="a70223c3481d93100f7eb55fcf7a0e1093cde3548ff38e1e15cf818c0482cadf"/>
      <property name="Corpus digest" value="06029114ab0c4cc3817b7ac7e3ffc26bc9591a5e0b019fc46004e63bcdb66f77"/>
      <property name="Sandbox" value="docker 20.10.24+dfsg1, a fresh realm for each case"/>
      <property name="Started" value="2027-01-02T14:16:47+00:00"/>
      <property name="Harness" value="bn-evals 0.1.0"/>
      <property name="Tool rounds" value="at most 8"/>
      <property name="Model openaiCompatible:m" value="max_tokens 16000"/>
    </properties>
    <testcase classname="openaiCompatible:m without tools" name="c00" time="0.007"/>
    <testcase classname="openaiCompatible:m without tools" name="c01" time="0.017">
      <failure message="selector_text: expected &quot;p&quot; with the text &quot;Zoë&quot;, found [&quot;nobody&quot;]" type="assertions">selector_text: expected &quot;p&quot; with the text &quot;Zoë&quot;, found [&quot;nobody&quot;]

selector_text: with hidden[0]: expected &quot;p&quot; with the text &quot;Bo&quot;, found [&quot;nobody&quot;]

&lt;p&gt;nobody&lt;/p&gt;</failure>
    </testcase>
  </testsuite>
  <testsuite name="openaiCompatible:m with tools" tests="2" failures="0" errors="0" skipped="0" time="0.042">
    <properties>
      <property name="Notice 1" value="The lift is that of stand-in tools. They word their answers differently from BaseNative&#x27;s own. For the official packages, pass --engine npm:VERSION or --engine PATH."/>
      <property name="Engine" value="bundled 2.1.0-bundled"/>
      <property name="Engine digest" value="a70223c3481d93100f7eb55fcf7a0e1093cde3548ff38e1e15cf818c0482cadf"/>
      <property name="Corpus digest" value="06029114ab0c4cc3817b7ac7e3ffc26bc9591a5e0b019fc46004e63bcdb66f77"/>
      <property name="Sandbox" value="docker 20.10.24+dfsg1, a fresh realm for each case"/>
      <property name="Started" value="2027-01-02T14:16:47+00:00"/>
      <property name="Harness" value="bn-evals 0.1.0"/>
      <property name="Tool rounds" value="at most 8"/>
      <property name="Model openaiCompatible:m" value="max_tokens 16000"/>
    </properties>
    <testcase classname="openaiCompatible:m with tools" name="c00" time="0.022"/>
    <testcase classname="openaiCompatible:m with tools" name="c01" time="0.020"/>
  </testsuite>
</testsuites>
